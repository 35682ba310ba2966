//! The tools for the board and for discussions.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::CallToolResult;
use rmcp::{tool, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Plug;
use super::dispatch::{ToolCall, ToolRequest};
use super::lenient::{self, given};
use crate::board::SessionRef;
use crate::board::discussion::DiscussionMove;
use crate::board::task::Task;
use crate::error::{Error, Result};
use crate::render::{board, stops};
use crate::room::board::{TakeOutcome, TaskDraft};
use crate::text;

#[derive(Deserialize, JsonSchema)]
struct TaskArguments {
    #[serde(deserialize_with = "super::lenient::choice")]
    action: TaskAction,
    #[serde(default, deserialize_with = "lenient::text_or_number")]
    id: Option<String>,
    /// The goal, a note, a summary, or what a review verified
    #[serde(alias = "goal")]
    text: Option<String>,
    #[serde(default, deserialize_with = "lenient::list")]
    files: Vec<String>,
    /// Earlier tasks
    #[serde(default, deserialize_with = "lenient::ids")]
    after: Vec<String>,
    #[serde(default, deserialize_with = "lenient::ids")]
    items: Vec<String>,
    /// Percent
    #[serde(default, deserialize_with = "lenient::text_or_number")]
    progress: Option<String>,
    #[serde(default, deserialize_with = "lenient::list")]
    findings: Vec<String>,
    pattern: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum TaskAction {
    List,
    Show,
    Add,
    Edit,
    Plan,
    Next,
    Take,
    Progress,
    Done,
    Return,
    Review,
    Pair,
    Accept,
    Decline,
}

#[derive(Deserialize, JsonSchema)]
struct DiscussArguments {
    #[serde(deserialize_with = "super::lenient::choice")]
    action: DiscussAction,
    #[serde(default, deserialize_with = "lenient::text_or_number")]
    id: Option<String>,
    #[serde(default, deserialize_with = "lenient::list")]
    with: Vec<String>,
    /// The topic, your turn, or the approach
    #[serde(alias = "topic", alias = "approach")]
    text: Option<String>,
    /// The last turn read
    after: Option<usize>,
    problem: Option<String>,
    #[serde(default, deserialize_with = "lenient::list")]
    decisions: Vec<String>,
    #[serde(default, deserialize_with = "lenient::list")]
    questions: Vec<String>,
    #[serde(default, deserialize_with = "lenient::list")]
    adopt: Vec<String>,
    #[serde(default, deserialize_with = "lenient::list")]
    flaws: Vec<String>,
    /// goal | files: a, b | after: 1
    #[serde(default, deserialize_with = "lenient::list")]
    tasks: Vec<String>,
    contract: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum DiscussAction {
    Brainstorm,
    Council,
    Read,
    Say,
    Conclude,
    Critique,
    Plan,
    Agree,
    Object,
    Ask,
    Abort,
    Tasks,
}

#[tool_router(router = board_tools, vis = "pub(super)")]
impl Plug {
    #[tool(
        description = "The shared board. next takes a ready task and claims its files; done \
                       sends it for review; pair offers to take part of another's.",
        annotations(destructive_hint = false, open_world_hint = false)
    )]
    async fn huddle_task(
        &self,
        request: ToolRequest,
        Parameters(arguments): Parameters<TaskArguments>,
    ) -> CallToolResult {
        self.run(request, move |call| task(call, &arguments)).await
    }

    #[tool(
        description = "Settle a design: brainstorm with one session, or hold a council. Each \
                       result names your next move. ask puts a question to the user.",
        annotations(destructive_hint = false, open_world_hint = false)
    )]
    async fn huddle_discuss(
        &self,
        request: ToolRequest,
        Parameters(arguments): Parameters<DiscussArguments>,
    ) -> CallToolResult {
        self.run(request, move |call| discuss(call, &arguments)).await
    }
}

fn task(call: &ToolCall<'_>, arguments: &TaskArguments) -> Result<String> {
    let (session, room) = (&call.session, call.session.room);
    let id = given(arguments.id.as_ref()).filter(|id| *id != "next").map(str::parse).transpose()?;
    let named =
        || id.ok_or_else(|| Error::misuse("it is not clear which task").hint("give its `id`"));
    let words = room.sanitize(arguments.text.as_deref().unwrap_or_default())?;
    let draft = TaskDraft {
        goal: words.clone(),
        files: room.board().task_files(&arguments.files, &call.base_of(&arguments.files))?,
        after: arguments.after.iter().map(|id| id.parse()).collect::<Result<_>>()?,
        items: arguments.items.iter().map(|id| id.parse()).collect::<Result<_>>()?,
        run: None,
    };
    let show = |id| Ok(board::dossier(&room.board().task_details(id)?, &session.to_ref()));
    let task = match arguments.action {
        TaskAction::List => return Ok(board::board(&room.board().refresh_tasks()?)),
        TaskAction::Show => return show(named()?),
        TaskAction::Plan => {
            let pattern = given(arguments.pattern.as_ref()).unwrap_or("hybrid");
            return Ok(format!(
                "Added:\n{}",
                board::board(&session.board().plan(pattern, &words, None)?)
            ));
        }
        TaskAction::Next | TaskAction::Take => {
            return match session
                .board()
                .take(id.filter(|_| arguments.action == TaskAction::Take))?
            {
                TakeOutcome::Taken(id) => {
                    let landing = if room.is_guest()? { HOW_TO_LAND } else { "" };
                    Ok(format!("{}\n{HOW_TO_WORK}{landing}", show(id)?))
                }
                TakeOutcome::Held(blockers) => Err(Error::new(stops::refusal(&blockers))),
                TakeOutcome::NoneReady(reasons) => {
                    Ok(none_ready(&reasons, &room.board().refresh_tasks()?, &session.to_ref()))
                }
            };
        }
        TaskAction::Add => return Ok(format!("Added {}.", session.board().add_task(draft)?.id)),
        TaskAction::Pair => {
            let task = session.board().offer_help(id, &words, &draft.files)?;
            return Ok(format!("Offered. Wait with huddle_wait for {}'s owner.", task.id));
        }
        TaskAction::Edit => session.board().edit_task(named()?, draft)?,
        TaskAction::Progress => session.board().report_progress(id, percent(arguments)?, &words)?,
        TaskAction::Done => session.board().finish_task(id, &words, &draft.items)?,
        TaskAction::Return => session.board().give_back_task(id, &words)?,
        TaskAction::Review => {
            session.board().review_task(id, &words, &room.sanitize_lines(&arguments.findings)?)?
        }
        TaskAction::Accept => session.board().answer_offer(id, true)?,
        TaskAction::Decline => session.board().answer_offer(id, false)?,
    };
    Ok(format!("{} is {}.", task.id, task.standing()))
}

const HOW_TO_WORK: &str = "Its files are claimed for you. Report with action \"progress\", and \
                           finish with \"done\" and a summary as text.";

const HOW_TO_LAND: &str = " Before that, commit with the shell command `huddle commit -m MESSAGE`, and send it \
    to the host with `huddle land`.";

fn percent(arguments: &TaskArguments) -> Result<Option<u8>> {
    let read = |word: &str| {
        let whole: u8 = word.split(['%', '.']).next()?.trim().parse().ok()?;
        // 0.5 may mean half.
        (whole <= 100 && !word.starts_with("0.")).then_some(whole)
    };
    let refusal =
        || Error::misuse("`progress` is a percentage").hint("give a whole number from 0 to 100");
    given(arguments.progress.as_ref()).map(|word| read(word).ok_or_else(refusal)).transpose()
}

fn none_ready(reasons: &[String], board: &[Task], me: &SessionRef) -> String {
    let next = match board.iter().find(|task| task.is_in_hands_of(me)) {
        Some(own) => format!("You are on {}: finish it with \"done\", or \"return\" it", own.id),
        None => "Wait with huddle_wait, or offer to \"pair\"".to_owned(),
    };
    let busy = board.iter().filter(|task| task.is_under_way());
    let busy = text::list(busy.map(|task| format!("{} is {}", task.id, task.standing())), 8);
    match [text::list(reasons, 8), busy].join("; ").trim_matches([';', ' ']) {
        "" => "No task is left.".to_owned(),
        state => format!("No task is ready: {state}. {next}."),
    }
}

fn discuss(call: &ToolCall<'_>, arguments: &DiscussArguments) -> Result<String> {
    let (session, room, me) = (&call.session, call.session.room, call.session.to_ref());
    let id = given(arguments.id.as_ref()).map(str::parse).transpose()?;
    let sanitize = |text: &Option<String>| room.sanitize(text.as_deref().unwrap_or_default());
    let (words, tasks) = (sanitize(&arguments.text)?, room.sanitize_lines(&arguments.tasks)?);
    let make_move = |action| session.board().discuss(id, action);
    let discussion = match arguments.action {
        DiscussAction::Read => {
            return Ok(board::discussion(
                &session.board().discussion(id)?,
                &me,
                arguments.after.unwrap_or(0),
            ));
        }
        DiscussAction::Tasks => {
            return Ok(format!(
                "Added:\n{}",
                board::board(&session.board().make_tasks(id, tasks)?)
            ));
        }
        DiscussAction::Brainstorm => session.board().open_brainstorm(&words, &arguments.with),
        DiscussAction::Council => session.board().open_council(&words, &arguments.with),
        DiscussAction::Say => make_move(DiscussionMove::Say(words)),
        DiscussAction::Conclude => make_move(DiscussionMove::Conclude {
            problem: sanitize(&arguments.problem)?,
            approach: words,
            decisions: room.sanitize_lines(&arguments.decisions)?,
            questions: room.sanitize_lines(&arguments.questions)?,
        }),
        DiscussAction::Critique => make_move(DiscussionMove::Critique {
            adopts: room.sanitize_lines(&arguments.adopt)?,
            flaws: room.sanitize_lines(&arguments.flaws)?,
        }),
        DiscussAction::Plan => {
            let contract = Some(sanitize(&arguments.contract)?).filter(|text| !text.is_empty());
            make_move(DiscussionMove::Plan { approach: words, tasks, contract })
        }
        DiscussAction::Agree => make_move(DiscussionMove::Agree),
        DiscussAction::Object => make_move(DiscussionMove::Object(words)),
        DiscussAction::Ask if words.is_empty() => Err(Error::misuse("give the question as `text`")),
        DiscussAction::Ask => make_move(DiscussionMove::Ask(words)),
        DiscussAction::Abort => make_move(DiscussionMove::Abort(words)),
    }?;
    if me.is_worker && discussion.awaited().contains(&&me) {
        // It goes straight on, and gets no notice of what the others have said.
        return Ok(board::latest_turns(&discussion, &me));
    }
    Ok(board::whose_move(&discussion, &me))
}
