//! `huddle board`: lists, adds and settles tasks.

use serde::Serialize;

use super::json::TaskJson;
use super::terminal::{CAUTION, FAINT, GOOD, STRONG, Terminal, paint};
use crate::board::moves::Settlement;
use crate::board::pattern;
use crate::board::task::{Task, TaskStatus};
use crate::error::Result;
use crate::render::board;
use crate::room::Room;
use crate::room::board::TaskDraft;
use crate::text;

const MAX_FINISHED: usize = 10;

/// Show the tasks that the sessions share, and add to them
#[derive(clap::Args)]
pub struct BoardArgs {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add a task
    Add {
        /// What is to be done
        goal: String,
        #[command(flatten)]
        links: TaskLinks,
    },
    /// Turn a goal into tasks with roles
    Plan {
        /// What is to be done
        goal: String,
        /// One that `huddle board patterns` lists
        #[arg(long, value_name = "NAME", default_value = "hybrid")]
        pattern: String,
    },
    /// List the patterns
    Patterns,
    /// Show a task with its notes and its changes
    Show(TaskArg),
    /// Replace parts of a task that nobody has taken
    Edit {
        #[command(flatten)]
        task: TaskArg,
        /// Its new goal
        #[arg(long, value_name = "TEXT")]
        goal: Option<String>,
        #[command(flatten)]
        links: TaskLinks,
    },
    /// Count a task as done, whatever its review says
    Accept(TaskArg),
    /// Put a task back for anyone to take
    Reopen(TaskArg),
    /// Give a task up; those that wait for it go ahead
    Drop(TaskArg),
}

#[derive(clap::Args)]
struct TaskArg {
    /// Such as `task-1`
    id: String,
}

#[derive(clap::Args)]
struct TaskLinks {
    /// A file, folder or glob to claim for whoever takes it
    #[arg(long = "file", alias = "files", value_name = "PATH")]
    files: Vec<String>,
    /// A task that must be done first
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    after: Vec<String>,
    /// A screen item that belongs to it
    #[arg(long = "item", value_name = "ID", value_delimiter = ',')]
    items: Vec<String>,
}

impl BoardArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        let session = super::caller(&room)?;
        let settle = |task: TaskArg, state| session.board().settle_task(task.id.parse()?, state);
        let changed =
            match self.action {
                None => return list(&room, None, terminal),
                Some(Action::Patterns) => {
                    patterns(&room, terminal);
                    return Ok(());
                }
                Some(Action::Show(task)) => {
                    let dossier = room.board().task_details(task.id.parse()?)?;
                    let lines = [board::dossier(&dossier, &session.to_ref())];
                    terminal.report(&TasksJson { tasks: vec![(&dossier.task).into()] }, lines);
                    return Ok(());
                }
                Some(Action::Plan { goal, pattern }) => {
                    session.board().plan(&pattern, &room.sanitize(&goal)?, None)?
                }
                Some(Action::Add { goal, links }) => {
                    vec![session.board().add_task(links.draft(&goal, &room)?)?]
                }
                Some(Action::Edit { task, goal, links }) => {
                    vec![session.board().edit_task(
                        task.id.parse()?,
                        links.draft(&goal.unwrap_or_default(), &room)?,
                    )?]
                }
                Some(Action::Accept(task)) => vec![settle(task, Settlement::Accept)?],
                Some(Action::Reopen(task)) => vec![settle(task, Settlement::Reopen)?],
                Some(Action::Drop(task)) => vec![settle(task, Settlement::Drop)?],
            };
        list(&room, Some(changed), terminal)
    }
}

impl TaskLinks {
    fn draft(&self, goal: &str, room: &Room) -> Result<TaskDraft> {
        Ok(TaskDraft {
            goal: room.sanitize(goal)?,
            files: room.board().task_files(&self.files, &super::cwd()?)?,
            after: self.after.iter().map(|id| id.parse()).collect::<Result<_>>()?,
            items: self.items.iter().map(|id| id.parse()).collect::<Result<_>>()?,
            run: None,
        })
    }
}

/// Shows these tasks, or the whole board.
pub(super) fn list(room: &Room, only: Option<Vec<Task>>, terminal: &Terminal) -> Result<()> {
    let board = room.board().refresh_tasks()?;
    let tasks = only.as_ref().unwrap_or(&board);
    let older = tasks.iter().rev().filter(|task| task.is_over()).nth(MAX_FINISHED).map(|it| it.id);
    let shown = tasks.iter().filter(|task| !task.is_over() || Some(task.id) > older);
    let describe = |task: &Task| {
        let style = match task.status() {
            TaskStatus::Done => GOOD,
            TaskStatus::Stuck => CAUTION,
            _ => FAINT,
        };
        let files = Some(text::list(&task.spec.files, 6)).filter(|files| !files.is_empty());
        let about = [board::standing(task)].into_iter().chain(files).collect::<Vec<_>>();
        let id = paint(STRONG, format!("{:8}", task.id));
        format!("{id} {}\n{:8} {}", board::title(task), "", paint(style, about.join("; ")))
    };
    let empty = tasks.is_empty().then(|| "The board is empty".to_owned());
    let json = TasksJson { tasks: tasks.iter().map(Into::into).collect() };
    terminal.report(&json, shown.map(describe).chain(empty));
    if tasks.is_empty() {
        terminal.hint("add to it with `huddle board add GOAL`, or `huddle board plan GOAL`");
    } else if only.is_some_and(|it| it.iter().any(|task| task.status() == TaskStatus::Open)) {
        terminal.hint("tell your agents to \"work through the Huddle board\"");
    }
    Ok(())
}

fn patterns(room: &Room, terminal: &Terminal) {
    let (mut lines, mut patterns) = (Vec::new(), Vec::new());
    for (name, pattern) in pattern::all(Some(&room.repo), &room.environment) {
        match pattern {
            Ok(pattern) => {
                let about = text::headline(&pattern.about, 100).unwrap_or_default();
                lines.push(format!("{}  {about}", paint(STRONG, format!("{name:12}"))));
                patterns.push(PatternJson { name, about });
            }
            Err(error) => terminal.warn(&[error]),
        }
    }
    terminal.report(&PatternsJson { patterns }, lines);
}

#[derive(Serialize)]
struct TasksJson<'a> {
    tasks: Vec<TaskJson<'a>>,
}

#[derive(Serialize)]
struct PatternsJson {
    patterns: Vec<PatternJson>,
}

#[derive(Serialize)]
struct PatternJson {
    name: String,
    about: String,
}
