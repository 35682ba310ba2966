//! Clones whose links run on threads, and wires between them that a test can cut.

use std::process::Command;
use std::sync::{LazyLock, mpsc};
use std::time::{Duration, Instant};

use iroh::{EndpointAddr, SecretKey};
use tempfile::TempDir;
use tokio::io::DuplexStream;
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;

use crate::agents::{Identity, Lineage, SessionKey};
use crate::error::Result;
use crate::git::Repo;
use crate::ids::AgentName;
use crate::link::address::HostAddress;
use crate::link::connection::{Bound, Input, Switchboard};
use crate::link::{frames, join, serve};
use crate::room::sessions::Channel;
use crate::room::sharing::NoteDraft;
use crate::room::{ActiveSession, BUSY_TIMEOUT, Room};
use crate::settings::Environment;
use crate::sys::lock::Lock;
use crate::team::members::MemberKey;
use crate::team::{Team, link_process};

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

pub struct TestClone {
    pub room: Room,
    pub key: MemberKey,
    name: &'static str,
    switchboard: Option<Switchboard>,
    /// While this is held, no command starts a link of its own.
    _lock: Lock,
    /// Its link ends when this is gone.
    _folder: TempDir,
}

/// Dropping it cuts the connection, with whatever is on its way.
pub struct Wire(Vec<JoinHandle<()>>);

impl TestClone {
    /// Of one project, whose first commit is the same everywhere.
    pub fn new(name: &'static str) -> Self {
        Self::of_project(name, "Start")
    }

    pub fn of_project(name: &'static str, first_commit: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let script =
            "git init -q -b main && git config user.name T && git config user.email t@example.com
                      git commit -q --allow-empty -m \"$0\"";
        let mut init = Command::new("sh");
        init.args(["-ec", script, first_commit]).current_dir(&folder).env_clear();
        init.env("PATH", std::env::var_os("PATH").unwrap());
        let dates =
            ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|it| (it, "2020-01-01T00:00:00Z"));
        assert!(init.envs(dates).status().unwrap().success());
        let repo = Repo::discover(folder.path()).unwrap();
        let environment = Environment::within(&folder.path().join(".git/data"));
        let room = Room::open(repo, environment, BUSY_TIMEOUT).unwrap();
        let lock = link_process::become_the_link(&room.repo).unwrap().unwrap();
        let key = MemberKey(crate::sys::random::bytes().unwrap());
        Self { room, key, name, switchboard: None, _lock: lock, _folder: folder }
    }

    pub fn invite(&mut self) -> String {
        let (room, is_new) = (self.open_room(), self.switchboard.is_none());
        let person = room.person().unwrap();
        let team = person.team().to_invite_to(Some(self.name.parse().unwrap())).unwrap();
        if is_new {
            let endpoint = EndpointAddr::new(SecretKey::from_bytes(&team.secret).public());
            let address = HostAddress { endpoint, token: None };
            self.start_link(&team).tell(Input::Bound(Bound { address, port: 1, problem: None }));
        }
        person.team().invite(&team, None).unwrap().code
    }

    pub fn try_to_join(&mut self, host: &Self, code: &str) -> Result<()> {
        let room = self.open_room();
        let person = room.person()?;
        let joining = person.team().prepare_to_join(code, Some(self.name.parse()?))?;
        let (stream, _wire) = host.accept(self.key);
        let (receiving, sending) = tokio::io::split(stream);
        let welcome = RUNTIME.block_on(join::greet(sending, receiving, joining))?;
        self.start_link(&person.team().enter(welcome, self.key.0, "memory")?);
        Ok(())
    }

    pub fn join(&mut self, host: &mut Self) -> Wire {
        let code = host.invite();
        self.try_to_join(host, &code).unwrap();
        let wire = self.connect(host);
        eventually("it has caught up", || {
            self.room.team().host(&self.team()).unwrap().cursor.is_some()
        });
        wire
    }

    pub fn connect(&self, host: &Self) -> Wire {
        let (stream, mut wire) = host.accept(self.key);
        wire.0.push(self.carry(stream, host.key));
        wire
    }

    /// Gives the other end of a new connection from that key.
    pub fn accept(&self, from: MemberKey) -> (DuplexStream, Wire) {
        let (own, other) = tokio::io::duplex(256);
        (other, Wire(vec![self.carry(own, from)]))
    }

    pub fn team(&self) -> Team {
        self.room.team().find().unwrap().unwrap()
    }

    pub fn session(&self, agent: &str) -> ActiveSession<'_> {
        let (agent, key) = (AgentName::new(agent), SessionKey::Id("one".into()));
        let caller =
            Identity { agent, key, host: None, conversation: None, transcript: None }.into();
        self.room.sessions().admit(&caller, Channel::Hook, Lineage::default).unwrap()
    }

    pub fn say(&self, to: Option<&str>, text: &str) {
        let draft = NoteDraft { text, to, reply_to: None, pin: None };
        self.session("codex").sharing().send_note(&draft).unwrap();
    }

    /// Oldest first, each as `sender: text`.
    pub fn notes(&self) -> Vec<String> {
        let notes = self.room.person().unwrap().sharing().read_notes(10_000).unwrap();
        notes.iter().map(|(note, _)| format!("{}: {}", note.sender, note.text)).collect()
    }

    pub fn open_room(&self) -> Room {
        Room::open(self.room.repo.clone(), self.room.environment.clone(), BUSY_TIMEOUT).unwrap()
    }

    fn start_link(&mut self, team: &Team) -> &Switchboard {
        let ((inputs, received), room, team) = (mpsc::channel(), self.open_room(), team.clone());
        let switchboard = Switchboard::new(&room, &team, inputs).unwrap();
        std::thread::spawn(move || {
            eventually("the team is stored", || room.team().find().unwrap().is_some());
            serve(room, &team, &received).map(drop)
        });
        self.switchboard.insert(switchboard)
    }

    fn carry(&self, stream: DuplexStream, peer: MemberKey) -> JoinHandle<()> {
        let (inlet, mut outbox) = self.switchboard.as_ref().unwrap().open(peer);
        let (receiving, mut sending) = tokio::io::split(stream);
        RUNTIME.spawn(async move {
            let send_all = async {
                while let Some((message, parcel)) = outbox.recv().await
                    && frames::write(&mut sending, &message, parcel).await.is_ok()
                {}
            };
            tokio::select! { _ = inlet.receive_all(receiving) => {}, () = send_all => {} }
        })
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        for task in self.0.drain(..) {
            task.abort();
            drop(RUNTIME.block_on(task));
        }
    }
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(30), "timed out waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
