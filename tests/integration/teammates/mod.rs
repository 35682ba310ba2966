//! Clones on several machines that share a room. Each test that starts a link makes its own networks.

mod landing;
mod membership;
pub mod relay;
mod sharing;
mod working;

use crate::fixture::{Machine, Project, Session, eventually};

/// Ana hosts and Bo has joined, on one machine.
pub fn pair() -> (Project, Project) {
    let machine = Machine::new();
    let ana = Project::new().on(&machine);
    ana.commit_files(&[
        ("huddle.toml", "verify = \"pwd; ! grep -H '[0-9]' a.rs b.rs\""),
        (".gitignore", ".env\n"),
    ]);
    let bo = ana.clone_on(&machine);
    join(&ana, &bo, "bo");
    (ana, bo)
}

/// The address and the code.
pub fn invite(host: &Project, name: &str) -> [String; 2] {
    let invite = host.json(&["invite", name, "--as", "ana", "--yes"]);
    ["address", "code"].map(|field| invite[field].as_str().unwrap().to_owned())
}

pub fn join(host: &Project, guest: &Project, name: &str) {
    let [address, code] = invite(host, name);
    guest.huddle(&["join", &address, &code, "--yes"]).ok();
}

/// Whether its link to the first other member is up. This starts one that is not running.
pub fn is_linked(project: &Project) -> bool {
    project.json(&["team"])["members"][0]["linked"] == true
}

#[track_caller]
pub fn sees(project: &Project, name: &str) {
    eventually(&format!("{name} is listed"), || project.names().iter().any(|it| it == name));
}

/// All that it is told until it has been told that.
#[track_caller]
fn hears(session: &Session<'_>, part: &str) -> String {
    let mut heard = String::new();
    eventually(&format!("it hears {part:?}"), || {
        heard += &session.news();
        heard.contains(part)
    });
    heard
}

#[track_caller]
pub fn prints(project: &Project, arguments: &[&str], part: &str) {
    eventually(&format!("{arguments:?} prints {part:?}"), || {
        project.huddle(arguments).stdout.contains(part)
    });
}
