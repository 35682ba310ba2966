//! The command line: one file per command, and the only code that prints.

mod acp;
mod add;
mod advise;
mod agents;
mod attach;
mod bench;
mod board;
mod changes;
mod claim;
mod commit;
mod connect;
mod contract;
mod cost;
mod crew;
mod ctx;
mod demo;
mod detach;
mod disconnect;
mod discuss;
mod doctor;
mod eval;
mod evolve;
mod handoff;
mod help;
mod hook;
mod join;
mod json;
mod land;
mod lessons;
mod manuals;
mod memory;
mod misuse;
mod models;
mod needs;
mod note;
mod notes;
mod open_agent;
mod peers;
mod prompt;
mod race;
mod radar;
mod release;
mod restore;
mod run;
mod setup;
mod status;
mod status_all;
mod story;
mod table;
mod team;
mod terminal;
mod test;
mod undo;
mod view;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory as _, FromArgMatches as _, Parser, Subcommand};

#[cfg(test)]
pub use self::help::GROUPS;
use self::terminal::Terminal;
use crate::agents::{Lineage, shell_callers};
use crate::context::pdf;
use crate::error::{Error, ErrorKind, Result};
use crate::git::{Location, Repo};
use crate::room::{self, ActiveSession, Room};
use crate::settings::Environment;
use crate::sys::files;
use crate::sys::job::reaper;
use crate::text;

/// Lets coding agents share one repository without overwriting each other
#[derive(Parser)]
#[command(
    name = "huddle",
    version,
    after_help = "New here? Try `huddle demo`, then `huddle setup` in your project.\n\
        `huddle` alone opens a prompt, and `huddle help COMMAND` tells more of each."
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print the same facts as JSON
    #[arg(long, global = true, display_order = 100)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    Setup(setup::SetupArgs),
    Connect(connect::ConnectArgs),
    Disconnect(disconnect::DisconnectArgs),
    Doctor(doctor::DoctorArgs),
    Agents(agents::AgentsArgs),
    Demo(demo::DemoArgs),
    Status(status::StatusArgs),
    View(view::ViewArgs),
    Peers(peers::PeersArgs),
    Claim(claim::ClaimArgs),
    Release(release::ReleaseArgs),
    Note(note::NoteArgs),
    Notes(notes::NotesArgs),
    Contract(contract::ContractArgs),
    Add(add::AddArgs),
    Ctx(ctx::CtxArgs),
    Memory(memory::MemoryArgs),
    Changes(changes::ChangesArgs),
    Commit(commit::CommitArgs),
    Test(test::TestArgs),
    Undo(undo::UndoArgs),
    Restore(restore::RestoreArgs),
    Handoff(handoff::HandoffArgs),
    Board(board::BoardArgs),
    Discuss(discuss::DiscussArgs),
    Story(story::StoryArgs),
    Attach(attach::AttachArgs),
    Land(land::LandArgs),
    Detach(detach::DetachArgs),
    Radar(radar::RadarArgs),
    Join(join::JoinArgs),
    Race(race::RaceArgs),
    Evolve(evolve::EvolveArgs),
    Run(run::RunArgs),
    Advise(advise::AdviseArgs),
    Models(models::ModelsArgs),
    Eval(eval::EvalArgs),
    Bench(bench::BenchArgs),
    Invite(team::invite::InviteArgs),
    Team(team::TeamArgs),
    Leave(team::leave::LeaveArgs),
    Sync(team::sync::SyncArgs),
    Relay(team::relay::RelayArgs),
    Cost(cost::CostArgs),
    Lessons(lessons::LessonsArgs),
    Completions(manuals::CompletionsArgs),
    Man(manuals::ManArgs),
    /// Serve the Plug, Huddle's MCP server, on standard input and output (agents start this)
    Mcp {
        /// The project, for a client that starts servers elsewhere
        #[arg(long, value_name = "FOLDER")]
        project: Option<PathBuf>,
    },
    Acp(acp::AcpArgs),
    Hook(hook::HookArgs),
    #[command(name = pdf::COMMAND, hide = true)]
    PdfText,
    #[command(name = crate::notify::COMMAND, hide = true)]
    RunNotify,
    #[command(name = crate::team::link_process::COMMAND, hide = true)]
    RunLink,
    #[command(name = reaper::COMMAND, hide = true)]
    Reap {
        mark: std::ffi::OsString,
    },
}

/// Runs the `huddle` command with this process's arguments.
#[must_use]
pub fn run() -> ExitCode {
    // Hooks bypass clap: it exits with 2 on misuse, which agents read as "block this tool call".
    if let Some(hook) = hook::HookArgs::from_arguments() {
        hook.run();
    }
    let parsed = command_line().try_get_matches().and_then(|it| Cli::from_arg_matches(&it));
    let Cli { command, json } = match parsed {
        Ok(cli) => cli,
        Err(refusal) => return explain(refusal),
    };
    let terminal = Terminal::new(json);
    let tool = command.as_ref().and_then(Command::plug_tool);
    let is_agents_own = matches!(command, Some(Command::Commit(_) | Command::Test(_)));
    let outcome = match command {
        Some(command) => command.run(&terminal),
        None if prompt::can_open(&terminal) => prompt::run(&terminal),
        None => status::run(&terminal),
    };
    let Err(mut error) = outcome else { return ExitCode::SUCCESS };
    if error.kind == ErrorKind::RoomReadOnly && !shell_callers().is_empty() {
        error = error.detail("this shell is probably in its agent's sandbox").hint(match tool {
            Some(tool) => format!("use the {tool} tool instead"),
            None if is_agents_own => "run it again outside the sandbox, by asking for escalated permissions. If you \
                cannot, ask the user to run it in their own terminal with your session's name, as in \
                `huddle commit NAME -m TEXT` or `huddle test NAME`".to_owned(),
            None => "ask the user to run this in their own terminal".to_owned(),
        });
    }
    terminal.error(&error);
    ExitCode::from(if error.kind == ErrorKind::Misuse { 2 } else { 1 })
}

/// Prints the help or the version that was asked for, or else what is wrong with the command line.
fn explain(refusal: clap::Error) -> ExitCode {
    if !refusal.use_stderr() {
        // Parsed again, so that only a request for help pays for laying it out.
        help::grouped(command_line()).try_get_matches().err().unwrap_or(refusal).exit();
    }
    let arguments: Vec<String> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let json = arguments.iter().any(|word| word == "--json");
    let error = match misuse::foreign_command(&refusal, &arguments) {
        Some(error) => error,
        None if json => misuse::as_error(&refusal),
        None => refusal.exit(),
    };
    Terminal::new(json).error(&error);
    ExitCode::from(2)
}

impl Command {
    fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Connect(command) => command.run(terminal),
            Self::Disconnect(command) => command.run(terminal),
            Self::Status(command) => command.run(terminal),
            Self::Demo(command) => command.run(terminal),
            Self::Peers(command) => command.run(terminal),
            Self::Claim(command) => command.run(terminal),
            Self::Release(command) => command.run(terminal),
            Self::Note(command) => command.run(terminal),
            Self::Notes(command) => command.run(terminal),
            Self::Contract(command) => command.run(terminal),
            Self::Add(command) => command.run(terminal),
            Self::Ctx(command) => command.run(terminal),
            Self::Changes(command) => command.run(terminal),
            Self::Commit(command) => command.run(terminal),
            Self::Test(command) => command.run(terminal),
            Self::Undo(command) => command.run(terminal),
            Self::Restore(command) => command.run(terminal),
            Self::Memory(command) => command.run(terminal),
            Self::Attach(command) => command.run(terminal),
            Self::Land(command) => command.run(terminal),
            Self::Detach(command) => command.run(terminal),
            Self::Radar(command) => command.run(terminal),
            Self::Setup(command) => command.run(terminal),
            Self::Doctor(command) => command.run(terminal),
            Self::Agents(command) => command.run(terminal),
            Self::View(command) => command.run(terminal),
            Self::Man(command) => command.run(terminal),
            Self::Completions(command) => {
                command.run(terminal);
                Ok(())
            }
            Self::Handoff(command) => command.run(terminal),
            Self::Board(command) => command.run(terminal),
            Self::Discuss(command) => command.run(terminal),
            Self::Story(command) => command.run(terminal),
            Self::Join(command) => command.run(terminal),
            Self::Race(command) => command.run(terminal),
            Self::Evolve(command) => command.run(terminal),
            Self::Acp(command) => command.run(),
            Self::Run(command) => command.run(terminal),
            Self::Advise(command) => command.run(terminal),
            Self::Models(command) => command.run(terminal),
            Self::Eval(command) => command.run(terminal),
            Self::Bench(command) => command.run(terminal),
            Self::Invite(command) => command.run(terminal),
            Self::Team(command) => command.run(terminal),
            Self::Leave(command) => command.run(terminal),
            Self::Sync(command) => command.run(terminal),
            Self::Relay(command) => command.run(terminal),
            Self::RunLink => crate::link::run(&Repo::discover(&cwd()?)?, &Environment::read()),
            Self::Cost(command) => command.run(terminal),
            Self::Lessons(command) => command.run(terminal),
            Self::RunNotify => crate::notify::run(&Repo::discover(&cwd()?)?, &Environment::read()),
            Self::Reap { mark } => reaper::reap(&mark),
            Self::PdfText => pdf::extract().map(|it| terminal.show([text::plain(&it)])),
            Self::Mcp { project } => {
                crate::mcp::serve(files::resolve(&cwd()?.join(project.unwrap_or_default())))
            }
            Self::Hook(command) => command.run(),
        }
    }

    /// The Plug tool that does the same, for an agent whose shell cannot reach the room.
    fn plug_tool(&self) -> Option<&'static str> {
        match self {
            Self::Peers(_) | Self::Notes(_) | Self::Radar(_) => Some("huddle_check_in"),
            Self::Claim(_) => Some("huddle_claim"),
            Self::Release(_) => Some("huddle_release"),
            Self::Note(_) => Some("huddle_note"),
            Self::Contract(_) | Self::Ctx(_) => Some("huddle_context_read"),
            Self::Add(_) => Some("huddle_context_add"),
            Self::Memory(_) => Some("huddle_memory"),
            Self::Board(_) => Some("huddle_task"),
            Self::Discuss(_) => Some("huddle_discuss"),
            _ => None,
        }
    }
}

pub fn command_line() -> clap::Command {
    with_choices_in_any_case(Cli::command())
}

fn with_choices_in_any_case(command: clap::Command) -> clap::Command {
    let relax = |argument: clap::Arg| {
        let takes_values = argument.get_action().takes_values();
        argument.ignore_case(takes_values)
    };
    command.mut_args(relax).mut_subcommands(with_choices_in_any_case)
}

fn cwd() -> Result<PathBuf> {
    std::env::current_dir().map_err(|error| {
        Error::new(format!("cannot find the current folder: {error}"))
            .hint("go to your project's folder")
    })
}

/// The room of the repository that the command is run in.
fn open_room(terminal: &Terminal) -> Result<Room> {
    let room = Room::open(Repo::discover(&cwd()?)?, Environment::read(), room::BUSY_TIMEOUT)?;
    terminal.warn(&room.settings.problems);
    crate::repositories::list::add_if_missing(&room.repo, &room.environment);
    room.worktrees().discover_and_wire();
    // An agent's shell may be in a sandbox, which a link would keep. Its hooks and its Plug are not.
    if shell_callers().is_empty() {
        room.revive_link();
    }
    let mut missing = crate::connect::excluded_files(&room.repo);
    missing.retain(|file| !file.absolute().exists());
    if !missing.is_empty() {
        let files =
            text::list(missing.iter().map(|file| terminal::short_path(&file.absolute())), 4);
        terminal.warn(&[Error::new(format!("Huddle's wiring is missing: {files}"))
            .detail("new sessions are not guarded; `git clean -x` deletes these files")
            .hint("run `huddle connect`")]);
    }
    Ok(room)
}

/// For a command that reads every listed repository, and may be run in one that is not listed yet.
fn list_this_repository(environment: &Environment) {
    if let Ok(repo) = cwd().and_then(|cwd| Repo::discover(&cwd)) {
        crate::repositories::list::add_if_missing(&repo, environment);
    }
}

/// The session whose shell the command is run in, or else the person.
fn caller(room: &Room) -> Result<ActiveSession<'_>> {
    room.sessions().admit_from_shell(&shell_callers(), Lineage::of_this_process)
}

/// Finds the checkout of a path that the person typed. A symbolic link is not followed.
fn locate(room: &Room, path: &Path) -> Result<Location> {
    room.repo.require_location(&files::resolve_entry(&cwd()?.join(path)), &path.to_string_lossy())
}
