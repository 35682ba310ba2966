//! `huddle discuss`: lists discussions, answers their questions and uses their outcomes.

use std::borrow::Cow;
use std::path::PathBuf;

use serde::Serialize;

use super::terminal::{CAUTION, STRONG, Terminal, paint, short_path};
use crate::board::discussion::{Discussion, DiscussionMove};
use crate::board::{excerpt, openspec};
use crate::error::{Error, Result};
use crate::events::TurnKind;
use crate::ids::SessionName;
use crate::render::board;
use crate::sys::files;

const MAX_LISTED: usize = 20;

/// Show the sessions' discussions, answer their questions, and use their outcomes
#[derive(clap::Args)]
pub struct DiscussArgs {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print a discussion's turns
    Show(DiscussionArg),
    /// Answer the question that it has put to you
    Answer {
        #[command(flatten)]
        talk: DiscussionArg,
        /// Your answer
        #[arg(value_name = "TEXT", required = true)]
        words: Vec<String>,
    },
    /// End it with no outcome
    Abort(DiscussionArg),
    /// Put its decisions on the board
    Tasks(DiscussionArg),
    /// Write its outcome as an OpenSpec change
    Export {
        #[command(flatten)]
        talk: DiscussionArg,
        /// A new folder [default: in openspec/changes, named after the topic]
        #[arg(long, value_name = "FOLDER")]
        to: Option<PathBuf>,
    },
}

#[derive(clap::Args)]
struct DiscussionArg {
    /// Such as `talk-1`
    id: String,
}

impl DiscussArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        let session = super::caller(&room)?;
        let shown = match self.action {
            None => room.board().refresh_discussions()?,
            Some(Action::Answer { talk, words }) => {
                vec![
                    session
                        .board()
                        .answer_question(talk.id.parse()?, &room.sanitize(&words.join(" "))?)?,
                ]
            }
            Some(Action::Abort(talk)) => {
                vec![session.board().discuss(
                    Some(talk.id.parse()?),
                    DiscussionMove::Abort(room.sanitize("from a terminal")?),
                )?]
            }
            Some(Action::Tasks(talk)) => {
                let tasks = session.board().make_tasks(Some(talk.id.parse()?), Vec::new())?;
                return super::board::list(&room, Some(tasks), terminal);
            }
            Some(Action::Show(talk)) => {
                let (discussion, me) =
                    (session.board().discussion(Some(talk.id.parse()?))?, session.to_ref());
                let turns = discussion.turns_for(&me).map(|(number, turn)| TurnJson {
                    number,
                    by: &turn.by.name,
                    kind: turn.verb,
                    text: &turn.text,
                });
                let json = ShowJson { discussions: [(&discussion).into()], turns: turns.collect() };
                terminal.report(&json, [board::transcript(&discussion, &me)]);
                return Ok(());
            }
            Some(Action::Export { talk, to }) => {
                let discussion = session.board().discussion(Some(talk.id.parse()?))?;
                let name = openspec::name(&discussion.state.topic);
                let folder = to
                    .unwrap_or_else(|| room.repo.here().root.join("openspec/changes").join(&name));
                return export(&discussion, &name, &super::cwd()?.join(folder), terminal);
            }
        };
        let latest = &shown[shown.len().saturating_sub(MAX_LISTED)..];
        let lines = latest
            .iter()
            .map(describe)
            .chain(shown.is_empty().then(|| "No discussions yet".into()));
        terminal.report(&ListJson { discussions: shown.iter().map(Into::into).collect() }, lines);
        if session.is_person() { room.sharing().wake_by_command() } else { Ok(()) }
    }
}

fn export(
    discussion: &Discussion,
    name: &str,
    folder: &std::path::Path,
    terminal: &Terminal,
) -> Result<()> {
    let contents = openspec::files(name, discussion.outcome()?);
    if folder.symlink_metadata().is_ok() {
        return Err(Error::new(format!("`{}` is there already", short_path(folder)))
            .detail("nothing was written")
            .hint("name another folder with `--to`"));
    }
    contents
        .iter()
        .try_for_each(|(path, text)| files::replace(&folder.join(path), text.as_bytes()))?;
    terminal.report(
        &ExportJson { path: folder.to_string_lossy() },
        [format!("Wrote `{}`", short_path(folder))],
    );
    Ok(())
}

fn describe(discussion: &Discussion) -> String {
    let (id, state) = (discussion.id(), &discussion.state);
    let members = crate::text::list(&state.members, 8);
    let question = state.question.as_ref().map(|(by, question)| {
        let asks = paint(CAUTION, format!("{by} asks:"));
        format!("\n  {asks} {}\n  answer with `huddle discuss answer {id} TEXT`", excerpt(question))
    });
    let (kind, topic, standing) =
        (discussion.kind.name(), excerpt(&state.topic), discussion.standing());
    format!(
        "{}  {kind} on {topic}\n  {members}; {standing}{}",
        paint(STRONG, id),
        question.unwrap_or_default()
    )
}

#[derive(Serialize)]
struct ListJson<'a> {
    discussions: Vec<DiscussionJson<'a>>,
}

#[derive(Serialize)]
struct ShowJson<'a> {
    discussions: [DiscussionJson<'a>; 1],
    turns: Vec<TurnJson<'a>>,
}

#[derive(Serialize)]
struct ExportJson<'a> {
    path: Cow<'a, str>,
}

#[derive(Serialize)]
struct TurnJson<'a> {
    number: usize,
    by: &'a SessionName,
    kind: TurnKind,
    text: &'a str,
}

#[derive(Serialize)]
struct DiscussionJson<'a> {
    id: String,
    kind: &'static str,
    topic: &'a str,
    members: Vec<&'a SessionName>,
    state: &'static str,
    question: Option<&'a str>,
    outcome: Option<OutcomeJson<'a>>,
    tasks: Vec<String>,
}

#[derive(Serialize)]
struct OutcomeJson<'a> {
    problem: &'a str,
    approach: &'a str,
    decisions: &'a [String],
    questions: &'a [String],
}

impl<'a> From<&'a Discussion> for DiscussionJson<'a> {
    fn from(discussion: &'a Discussion) -> Self {
        let state = &discussion.state;
        let outcome = discussion.outcome().ok().map(|outcome| OutcomeJson {
            problem: &outcome.problem,
            approach: &outcome.approach,
            decisions: &outcome.decisions,
            questions: &outcome.questions,
        });
        Self {
            id: discussion.id().to_string(),
            kind: discussion.kind.name(),
            topic: &state.topic,
            members: state.members.iter().map(|member| &member.name).collect(),
            state: state.ending.as_ref().map_or("open", |ending| ending.word()),
            question: state.question.as_ref().map(|(_, question)| question.as_str()),
            outcome,
            tasks: state.tasks.iter().map(ToString::to_string).collect(),
        }
    }
}
