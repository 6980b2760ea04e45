const SCRIPTS = {
  systemctl: `case $2 in
    restart) : >"$HOME/running-$3" ;;
    is-active) [ -e "$HOME/running-$4" ] ;;
    disable) rm -f "$HOME/running-$4" ;;
  esac`,
  launchctl: `case $1:$2 in
    bootstrap:*) : >"$HOME/running-$(basename "$3" .plist)" ;;
    bootout:*) rm -f "$HOME/running-$(basename "$3" .plist)" ;;
    print:*/*/*) [ -e "$HOME/running-$(basename "$2")" ] ;;
  esac`,
  loginctl: `case "$*" in
    *enable-linger*) : >"$HOME/lingers" ;;
    *) [ -e "$HOME/lingers" ] && echo Linger=yes ;;
  esac`,
};

/** The agent, with a stand-in for a service manager that notes each call and remembers what it has started. */
export function withManager(agent, program) {
  for (const name of [program, "loginctl"]) {
    agent.write(`bin/${name}`, `#!/bin/sh\necho "$*" >>"$HOME/calls"\n${SCRIPTS[name]}\n`, 0o755);
  }
  const managed = agent.with({ env: { PATH: `${agent.path("bin")}:${agent.env.PATH}` } });
  return Object.assign(managed, { calls: () => agent.read("calls") });
}
