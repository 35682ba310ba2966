//! The tools for a task's start and end, and for claims.

use std::time::Duration;

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::CallToolResult;
use rmcp::{tool, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

use super::dispatch::ToolRequest;
use super::{Plug, lenient};
use crate::claims::Target;
use crate::error::{Error, Result};
use crate::render::{briefing, stops, waits};
use crate::room::claims::{ClaimOutcome, ClaimRequest};
use crate::room::turns::WaitOutcome;
use crate::text;

const MAX_NAMED: usize = 20;

#[derive(Deserialize, JsonSchema)]
struct CheckIn {
    /// One line on what you are doing
    task: Option<String>,
    /// How far along, such as 40%
    #[serde(default, deserialize_with = "lenient::text_or_number")]
    progress: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct ClaimArguments {
    /// Files, folders or globs
    #[serde(default, deserialize_with = "lenient::list")]
    paths: Vec<String>,
    /// Such as port:3000
    #[serde(default, deserialize_with = "lenient::list")]
    resources: Vec<String>,
    reason: Option<String>,
    /// Take it from an idle session
    take_over: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct Release {
    #[serde(default, deserialize_with = "lenient::list")]
    paths: Vec<String>,
    #[serde(default, deserialize_with = "lenient::list")]
    resources: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Wait {
    #[serde(default, deserialize_with = "lenient::list")]
    paths: Vec<String>,
    #[serde(default, deserialize_with = "lenient::list")]
    resources: Vec<String>,
    /// Default: as long as allowed
    seconds: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
struct Done {
    /// One line on what you changed
    summary: String,
}

#[tool_router(router = claim_tools, vis = "pub(super)")]
impl Plug {
    #[tool(
        description = "Call at the start of each task. Says what you are on, and \
                       returns your name, the other sessions and their claims, the contract \
                       version, the screen and unread notes.",
        annotations(destructive_hint = false, open_world_hint = false)
    )]
    async fn huddle_check_in(
        &self,
        request: ToolRequest,
        Parameters(arguments): Parameters<CheckIn>,
    ) -> CallToolResult {
        self.run(request, move |call| {
            let previous_task = call.session.task.clone();
            call.session
                .turns()
                .check_in(arguments.task.as_deref(), arguments.progress.as_deref())?;
            let overview = call.session.overview()?;
            let meetings = if call.session.task == previous_task {
                Vec::new()
            } else {
                call.session.turns().likely_meetings(&overview.peers)
            };
            Ok(briefing::check_in(&call.session, &overview, &meetings))
        })
        .await
    }

    #[tool(
        description = "Lock whole paths or resources ahead of work, all or nothing, until you \
                       release them. An edit needs no claim.",
        annotations(destructive_hint = false, open_world_hint = false)
    )]
    async fn huddle_claim(
        &self,
        request: ToolRequest,
        Parameters(arguments): Parameters<ClaimArguments>,
    ) -> CallToolResult {
        self.run(request, move |call| {
            let targets = &call.targets(&arguments.paths, &arguments.resources)?;
            if targets.is_empty() {
                return Err(
                    Error::misuse("there is nothing to claim").hint("give `paths` or `resources`")
                );
            }
            let (reason, take_over) =
                (arguments.reason.as_deref(), arguments.take_over == Some(true));
            match call.session.claims().claim(&ClaimRequest { targets, reason, take_over })? {
                ClaimOutcome::Granted { remarks } => Ok(claimed(targets, &remarks)),
                ClaimOutcome::Refused(blockers) => Err(Error::new(stops::refusal(&blockers))),
            }
        })
        .await
    }

    #[tool(
        description = "Let go of what you edited or claimed, so that others can change \
                       it. With no arguments, of all.",
        annotations(destructive_hint = false, open_world_hint = false)
    )]
    async fn huddle_release(
        &self,
        request: ToolRequest,
        Parameters(arguments): Parameters<Release>,
    ) -> CallToolResult {
        self.run(request, move |call| {
            let targets = call.targets(&arguments.paths, &arguments.resources)?;
            let claims = call.session.claims().release(&targets, None)?;
            Ok(released(&claims.into_iter().map(|(_, claim)| claim.target).collect::<Vec<_>>()))
        })
        .await
    }

    #[tool(
        description = "Wait until paths that another session holds are free, and claim \
                       them. Returns early on news. With no paths, waits for news, such as \
                       an answer to your note.",
        annotations(destructive_hint = false, open_world_hint = false)
    )]
    async fn huddle_wait(
        &self,
        request: ToolRequest,
        Parameters(arguments): Parameters<Wait>,
    ) -> CallToolResult {
        self.run(request, move |call| {
            let targets = call.targets(&arguments.paths, &arguments.resources)?;
            let asked = arguments
                .seconds
                .and_then(|seconds| Duration::try_from_secs_f64(seconds.max(0.0)).ok());
            let limit = asked.unwrap_or(Duration::MAX).min(call.max_wait());
            let is_cancelled = call.cancellation();
            waited(&targets, call.session.turns().wait(&targets, limit, is_cancelled)?)
        })
        .await
    }

    #[tool(
        description = "Call when your task is finished. Releases all your claims and \
                       tells the others.",
        annotations(destructive_hint = false, open_world_hint = false)
    )]
    async fn huddle_done(
        &self,
        request: ToolRequest,
        Parameters(arguments): Parameters<Done>,
    ) -> CallToolResult {
        self.run(request, move |call| {
            let done = call.session.turns().done(&arguments.summary)?;
            let ignored = text::list(done.ignored.iter().map(|finding| finding.id), MAX_NAMED);
            let ignored =
                (!ignored.is_empty()).then(|| format!(" Recorded as ignored: {ignored}."));
            let task = done.task.map(|task| format!(" {} is {}.", task.id, task.standing()));
            Ok(format!(
                "Done. {}{}{}",
                work_of_task(&done.released, &done.also_changed),
                ignored.unwrap_or_default(),
                task.unwrap_or_default()
            ))
        })
        .await
    }
}

fn claimed(targets: &[Target], remarks: &[String]) -> String {
    let outcome = format!("Claimed {}.", text::list(targets, MAX_NAMED));
    [&outcome]
        .into_iter()
        .chain(remarks.iter().take(MAX_NAMED))
        .cloned()
        .collect::<Vec<_>>()
        .join("\n")
}

fn released(targets: &[Target]) -> String {
    if targets.is_empty() {
        return "There was nothing to release.".to_owned();
    }
    format!("Released {}.", text::list(targets, MAX_NAMED))
}

fn work_of_task(held: &[Target], also_changed: &[Target]) -> String {
    let changed = text::list(also_changed, MAX_NAMED);
    match (held, also_changed) {
        (_, []) => released(held),
        ([], _) => format!("You changed {changed}."),
        _ => format!("{} You also changed {changed}.", released(held)),
    }
}

fn waited(targets: &[Target], waited: WaitOutcome) -> Result<String> {
    match waited {
        WaitOutcome::Claimed { remarks, freed } => {
            Ok(claimed(targets, &freed.iter().map(waits::freed).chain(remarks).collect::<Vec<_>>()))
        }
        WaitOutcome::Unfinished { holdups, has_news } => {
            Ok(waits::unfinished(targets, &holdups, has_news))
        }
        WaitOutcome::Futile(blockers) => Err(Error::new(stops::refusal(&blockers))),
        WaitOutcome::Deadlock { blockers, awaited } => Err(waits::deadlock(&blockers, &awaited)),
    }
}
