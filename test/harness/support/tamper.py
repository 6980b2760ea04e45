"""Edits a store as sandboxed code could. All that the sandbox tests know of the schema is here."""
import json, secrets, sqlite3, sys, time

path, *steps = sys.argv[1:]
store = sqlite3.connect(path, timeout=20, isolation_level=None)


def queue(name, subject):
    """Puts mail to Ann in a member's outbox."""
    id = secrets.token_hex(6)
    store.execute(
        """INSERT INTO outbox (id, member, state, created_at, title, subject_key, priority, hops)
           SELECT :id, id, 'queued', :now, :title, :subject, 3, 0 FROM members WHERE key = lower(:name)""",
        dict(id=id, now=int(time.time() * 1000), title=f"{name}→Ann: {subject}", subject=subject, name=name),
    )
    store.execute("INSERT INTO outgoing_bodies SELECT id, ? FROM outbox WHERE id = ?", (b"b", id))


def clone(name, new):
    """Adds a member that is like another but for its name."""
    store.execute(
        """INSERT INTO members (bus, key, profile, buses, joining, stream)
           SELECT bus, lower(:new), json_set(profile, '$.name', :new), buses, joining, :stream
           FROM members WHERE key = lower(:name)""",
        dict(name=name, new=new, stream=secrets.token_hex(4)),
    )


def token(name, variable):
    """Names another variable as a member's token."""
    auth = json.dumps(dict(token=variable, username="", password=""))
    sql = "UPDATE members SET profile = json_set(profile, '$.authEnv', json(?)) WHERE key = lower(?)"
    store.execute(sql, (auth, name))


# Each step is ACTION:ARGUMENT:ARGUMENT. The waker sees all of them at once.
store.execute("BEGIN IMMEDIATE")
for step in steps:
    action, *arguments = step.split(":")
    dict(queue=queue, clone=clone, token=token)[action](*arguments)
    changed = store.execute("SELECT changes()").fetchone()[0]
    assert changed == 1, f"{step} changed {changed} rows"
store.execute("COMMIT")
