//! What commands do to files is journalled, whether or not Huddle understands them.

mod attribution;
mod journal_size;
mod losses;
mod pressure;
mod random;

use serde_json::{Value, json};

use crate::fixture::{Project, Reply, Session, run, tool_call};

/// Runs its arguments, as a launcher that Huddle has never heard of would.
const WRAPPER: &str = "../bin/zork";

/// A command whose hook before has run, and whose hook after has not.
struct Started<'a> {
    project: &'a Project,
    session: &'a Session<'a>,
    call: Value,
}

impl<'a> Started<'a> {
    /// `None` if the hook stops it. Also gives what the session was told.
    fn try_new(
        project: &'a Project,
        session: &'a Session<'a>,
        command: &str,
    ) -> (Option<Self>, String) {
        let call = tool_call("Bash", json!({"command": command}));
        let reply = session.hook("PreToolUse", call.clone());
        (reply.stop.is_none().then_some(Self { project, session, call }), reply.text)
    }

    #[track_caller]
    fn new(project: &'a Project, session: &'a Session<'a>, command: &str) -> Self {
        let (started, told) = Self::try_new(project, session, command);
        started.unwrap_or_else(|| panic!("{told}"))
    }

    fn command(&self) -> &str {
        self.call["tool_input"]["command"].as_str().unwrap()
    }

    fn run(&self) -> &Self {
        run(self.project.command("sh").args(["-c", self.command()]), b"");
        self
    }

    fn end(&self) -> Reply {
        self.session.hook("PostToolUse", self.call.clone())
    }
}

/// Writes a script outside the repository, and gives a command that runs it and names no file.
fn script(project: &Project, name: &str, body: &str) -> String {
    project.stand_in(name, body);
    format!("../bin/{name}")
}

/// Hides a command from the parser altogether.
fn unseen(project: &Project, command: &str) -> String {
    project.stand_in("zork", r#"exec sh -c "$(printf %s "$1" | tr _ ' ')""#);
    format!("{WRAPPER} '{}'", command.replace(' ', "_"))
}

/// Each dirty file as `owner path`, with its marks.
fn changes(project: &Project) -> Vec<String> {
    let mut lines = Vec::new();
    for owner in project.json(&["changes"])["sessions"].as_array().unwrap() {
        for file in owner["files"].as_array().unwrap() {
            let marks = [("by_command", " by command"), ("unsure", " unsure")];
            let marks: String =
                marks.iter().filter(|(key, _)| file[key] == true).map(|it| it.1).collect();
            let [name, path] = [&owner["name"], &file["path"]].map(|it| it.as_str().unwrap());
            lines.push(format!("{name} {path}{marks}"));
        }
    }
    lines
}

/// Writes `count` files, `FOLDER/0.txt` and on.
fn write_many(project: &Project, folder: &str, count: usize, content: impl Fn(usize) -> String) {
    (0..count).for_each(|n| project.write(format!("{folder}/{n}.txt"), content(n)));
}

fn commit_all(project: &Project) {
    project.git(&["add", "."]);
    project.git(&["commit", "-qm", "Add files"]);
}
