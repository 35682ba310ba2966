//! `huddle discuss`

use std::path::PathBuf;

use serde_json::{Value, json};

use super::terminal::{CAUTION, STRONG, Terminal, paint, short_path};
use crate::board::discussion::{Discussion, DiscussionMove};
use crate::board::{excerpt, openspec};
use crate::error::{Error, Result};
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
    Show(Named),
    /// Answer the question that it has put to you
    Answer {
        #[command(flatten)]
        talk: Named,
        /// Your answer
        #[arg(value_name = "TEXT", required = true)]
        words: Vec<String>,
    },
    /// End it with no outcome
    Abort(Named),
    /// Put its decisions on the board
    Tasks(Named),
    /// Write its outcome as an OpenSpec change
    Export {
        #[command(flatten)]
        talk: Named,
        /// A new folder [default: in openspec/changes, named after the topic]
        #[arg(long, value_name = "FOLDER")]
        to: Option<PathBuf>,
    },
}

#[derive(clap::Args)]
struct Named {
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
                vec![session.board().answer_question(talk.id.parse()?, &words.join(" "))?]
            }
            Some(Action::Abort(talk)) => {
                vec![session.board().discuss(
                    Some(talk.id.parse()?),
                    DiscussionMove::Abort("from a terminal".into()),
                )?]
            }
            Some(Action::Tasks(talk)) => {
                let tasks = session.board().make_tasks(Some(talk.id.parse()?), &[])?;
                return super::board::list(&room, Some(tasks), terminal);
            }
            Some(Action::Show(talk)) => {
                let (discussion, me) =
                    (session.board().discussion(Some(talk.id.parse()?))?, session.to_ref());
                let turns = discussion.turns_for(&me).map(|(number, turn)| {
                    json!({"number": number, "by": turn.by.name, "kind": turn.verb, "text": turn.text})
                });
                let facts = json!({"discussions": [facts(&discussion)], "turns": turns.collect::<Vec<_>>()});
                terminal.report(&facts, [board::transcript(&discussion, &me)]);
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
        terminal
            .report(&json!({"discussions": shown.iter().map(facts).collect::<Vec<_>>()}), lines);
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
        &json!({"path": folder.to_string_lossy()}),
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

fn facts(discussion: &Discussion) -> Value {
    let state = &discussion.state;
    let outcome = discussion.outcome().ok().map(|it| {
        json!({"problem": it.problem, "approach": it.approach, "decisions": it.decisions, "questions": it.questions})
    });
    json!({
        "id": discussion.id().to_string(),
        "kind": discussion.kind.name(),
        "topic": state.topic,
        "members": state.members.iter().map(|mate| &mate.name).collect::<Vec<_>>(),
        "state": state.ending.as_ref().map_or("open", |ending| ending.word()),
        "question": state.question.as_ref().map(|(_, question)| question),
        "outcome": outcome,
        "tasks": state.tasks.iter().map(ToString::to_string).collect::<Vec<_>>(),
    })
}
