//! The tools for the board and for discussions.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::CallToolResult;
use rmcp::{tool, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Plug;
use super::dispatch::{Call, Request};
use super::schema::{self, given};
use crate::error::{Error, Result};
use crate::room::Taking;
use crate::team::Mate;
use crate::team::discussion::{Move, Outcome};
use crate::team::task::{Brief, Task};
use crate::text;
use crate::voice::{stops, teamwork};

#[derive(Deserialize, JsonSchema)]
struct TaskArguments {
    action: TaskAction,
    #[serde(default, deserialize_with = "schema::text_or_number")]
    id: Option<String>,
    /// The goal, a note, a summary, or what a review verified
    #[serde(alias = "goal")]
    text: Option<String>,
    #[serde(default, deserialize_with = "schema::list")]
    files: Vec<String>,
    /// Earlier tasks
    #[serde(default, deserialize_with = "schema::ids")]
    after: Vec<String>,
    #[serde(default, deserialize_with = "schema::ids")]
    items: Vec<String>,
    /// Percent
    #[serde(default, deserialize_with = "schema::text_or_number")]
    progress: Option<String>,
    #[serde(default, deserialize_with = "schema::list")]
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
    action: DiscussAction,
    #[serde(default, deserialize_with = "schema::text_or_number")]
    id: Option<String>,
    #[serde(default, deserialize_with = "schema::list")]
    with: Vec<String>,
    /// The topic, your turn, or the approach
    #[serde(alias = "topic", alias = "approach")]
    text: Option<String>,
    /// The last turn read
    after: Option<usize>,
    problem: Option<String>,
    #[serde(default, deserialize_with = "schema::list")]
    decisions: Vec<String>,
    #[serde(default, deserialize_with = "schema::list")]
    questions: Vec<String>,
    #[serde(default, deserialize_with = "schema::list")]
    adopt: Vec<String>,
    #[serde(default, deserialize_with = "schema::list")]
    flaws: Vec<String>,
    /// goal | files: a, b | after: 1
    #[serde(default, deserialize_with = "schema::list")]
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

#[tool_router(router = team_tools, vis = "pub(super)")]
impl Plug {
    #[tool(description = "The shared board. next takes a ready task and claims its files; done \
                          sends it for review; pair offers to take part of another's.")]
    async fn huddle_task(
        &self,
        request: Request,
        Parameters(arguments): Parameters<TaskArguments>,
    ) -> CallToolResult {
        self.run(request, move |call| task(call, &arguments)).await
    }

    #[tool(description = "Settle a design: brainstorm with one session, or hold a council. Each \
                          result names your next move. ask puts a question to the user.")]
    async fn huddle_discuss(
        &self,
        request: Request,
        Parameters(arguments): Parameters<DiscussArguments>,
    ) -> CallToolResult {
        self.run(request, move |call| discuss(call, &arguments)).await
    }
}

fn task(call: &Call<'_>, arguments: &TaskArguments) -> Result<String> {
    let (member, room) = (&call.member, call.member.room);
    let id = given(arguments.id.as_ref()).filter(|id| *id != "next").map(str::parse).transpose()?;
    let named =
        || id.ok_or_else(|| Error::misuse("it is not clear which task").hint("give its `id`"));
    let words = room.accept(arguments.text.as_deref().unwrap_or_default())?;
    let brief = Brief {
        goal: words.clone(),
        files: room.task_files(&arguments.files, &call.base_of(&arguments.files))?,
        after: arguments.after.iter().map(|id| id.parse()).collect::<Result<_>>()?,
        items: arguments.items.iter().map(|id| id.parse()).collect::<Result<_>>()?,
        ..Brief::default()
    };
    let show = |id| Ok(teamwork::dossier(&room.dossier(id)?, &member.mate()));
    let task = match arguments.action {
        TaskAction::List => return Ok(teamwork::board(&room.board()?)),
        TaskAction::Show => return show(named()?),
        TaskAction::Plan => {
            let pattern = given(arguments.pattern.as_ref()).unwrap_or("hybrid");
            return Ok(format!("Added:\n{}", teamwork::board(&member.plan(pattern, &words)?)));
        }
        TaskAction::Next | TaskAction::Take => {
            return match member.take_task(id.filter(|_| arguments.action == TaskAction::Take))? {
                Taking::Taken(id) => Ok(format!("{}\n{HOW_TO_WORK}", show(id)?)),
                Taking::Held(blockers) => Err(Error::new(stops::refusal(&blockers))),
                Taking::NoneReady(reasons) => {
                    Ok(none_ready(&reasons, &room.board()?, &member.mate()))
                }
            };
        }
        TaskAction::Add => return Ok(format!("Added {}.", member.add_task(brief)?.id)),
        TaskAction::Pair => {
            let task = member.offer_help(id, &words, &brief.files)?;
            return Ok(format!("Offered. Wait with huddle_wait for {}'s owner.", task.id));
        }
        TaskAction::Edit => member.edit_task(named()?, &brief)?,
        TaskAction::Progress => member.report_progress(id, percent(arguments)?, &words)?,
        TaskAction::Done => member.finish_task(id, &words, &brief.items)?,
        TaskAction::Return => member.give_back_task(id, &words)?,
        TaskAction::Review => {
            member.review_task(id, &words, &room.accept_all(&arguments.findings)?)?
        }
        TaskAction::Accept => member.answer_offer(id, true)?,
        TaskAction::Decline => member.answer_offer(id, false)?,
    };
    Ok(format!("{} is {}.", task.id, task.standing()))
}

const HOW_TO_WORK: &str = "Its files are claimed for you. Report with action \"progress\", and \
                           finish with \"done\" and a summary as text.";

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

fn none_ready(reasons: &[String], board: &[Task], me: &Mate) -> String {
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

fn discuss(call: &Call<'_>, arguments: &DiscussArguments) -> Result<String> {
    let (member, room, me) = (&call.member, call.member.room, call.member.mate());
    let id = given(arguments.id.as_ref()).map(str::parse).transpose()?;
    let accept = |text: &Option<String>| room.accept(text.as_deref().unwrap_or_default());
    let (words, tasks) = (accept(&arguments.text)?, room.accept_all(&arguments.tasks)?);
    let play = |action| member.discuss(id, action);
    let discussion = match arguments.action {
        DiscussAction::Read => {
            return Ok(teamwork::discussion(
                &member.discussion(id)?,
                &me,
                arguments.after.unwrap_or(0),
            ));
        }
        DiscussAction::Tasks => {
            return Ok(format!("Added:\n{}", teamwork::board(&member.make_tasks(id, &tasks)?)));
        }
        DiscussAction::Brainstorm => member.open_brainstorm(&words, &arguments.with),
        DiscussAction::Council => member.open_council(&words, &arguments.with),
        DiscussAction::Say => play(Move::Say(words)),
        DiscussAction::Conclude => play(Move::Conclude(Outcome {
            problem: accept(&arguments.problem)?,
            approach: words,
            decisions: room.accept_all(&arguments.decisions)?,
            questions: room.accept_all(&arguments.questions)?,
            ..Outcome::default()
        })),
        DiscussAction::Critique => play(Move::Critique {
            adopts: room.accept_all(&arguments.adopt)?,
            flaws: room.accept_all(&arguments.flaws)?,
        }),
        DiscussAction::Plan => {
            let contract = Some(accept(&arguments.contract)?).filter(|text| !text.is_empty());
            play(Move::Plan { approach: words, tasks, contract })
        }
        DiscussAction::Agree => play(Move::Agree),
        DiscussAction::Object => play(Move::Object(words)),
        DiscussAction::Ask if words.is_empty() => Err(Error::misuse("give the question as `text`")),
        DiscussAction::Ask => play(Move::Ask(words)),
        DiscussAction::Abort => play(Move::Abort(words)),
    }?;
    Ok(teamwork::whose_move(&discussion, &me))
}
