import { existsSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../support/binary.ts";
import { launch } from "../support/process.ts";

/** From PATH or conda-forge. Without either, it says so and gives nothing. */
export function findShell(name) {
  const prefix = join(ROOT, ".cache", name);
  const cached = join(prefix, "bin", name);
  const found = Bun.which(name) ?? (existsSync(cached) && cached);
  if (found) return found;
  const create = ["micromamba", "create", "-q", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge", name];
  if (Bun.which("micromamba") && Bun.spawnSync(create, { stderr: "inherit" }).success) return cached;
  console.error(`\nNOT CHECKED: the completions for ${name}. Install ${name} or micromamba, then test again.\n`);
}

const BASH = `source "$1"
read -ra COMP_WORDS <<<"$2"
[[ $2 == *" " ]] && COMP_WORDS+=("")
COMP_CWORD=$((\${#COMP_WORDS[@]} - 1))
[[ $(complete -p ntfy-bus) =~ -F\\ ([^ ]+) ]] && "\${BASH_REMATCH[1]}"
printf '%s\\n' "\${COMPREPLY[@]}"`;

// zsh completes only in its line editor, so a tab is typed into one, and each match that it adds is recorded.
const ZSH_SETUP = `autoload -U compinit; compinit -u -D
source $SCRIPT
compadd() {
  local -a found
  [[ " $* " == *" -"[ADO]" "* ]] || { builtin compadd -O found "$@"; print -rl -- $found >>~/offers }
  builtin compadd "$@"
}
finish() { zle complete-word; print FINI''SHED }
zle -N finish; bindkey '^I' finish
print REA''DY`;
const ZSH = `zmodload zsh/zpty
export SCRIPT=$1 TERM=dumb; : >~/offers
zpty editor "$0 -f -i"
zpty -w editor 'source ~/setup.zsh'; zpty -r editor seen '*READY*'
zpty -w -n editor "$2"$'\\t'; zpty -r editor seen '*FINISHED*'
zpty -d editor
[[ $seen == *(invalid|error|not found)* ]] && print -r -- $seen >&2
cat ~/offers`;

/** What the shell offers at the end of the line, once it has loaded the script. */
export async function offers(agent, shell, script, line) {
  agent.write("script", script);
  agent.write("setup.zsh", ZSH_SETUP);
  const program = {
    bash: [BASH, shell],
    zsh: [ZSH, shell],
    fish: ["source $argv[1]; complete -C $argv[2]"],
  }[shell.split("/").pop()];
  const result = await launch([shell, "-c", ...program, agent.path("script"), line], agent).exit();
  if (result.stderr) throw new Error(result.stderr);
  return [...new Set(result.lines.map((offer) => offer.split("\t")[0]).filter(Boolean))].sort();
}
