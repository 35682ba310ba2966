//! Does what a teammate has asked, as the session that asked, by the same rules as for this room's own.

use std::fs::File;
use std::path::Path;

use super::{Teams, not_allowed};
use crate::board::task::Task;
use crate::contract::Amendment;
use crate::error::{Error, Result};
use crate::git::{CommitId, RepoPath};
use crate::ids::{ItemId, TeamName};
use crate::room::ActiveSession;
use crate::room::board::{TakeOutcome, TaskDraft};
use crate::secrets;
use crate::sessions::{self, SessionState};
use crate::team::members::Member;
use crate::team::requests::{BoardRequest, Request, Response, TaskWords};
use crate::team::{Team, link_process};

impl<'a, S> Teams<'a, S> {
    /// Gives the response, and the file that goes with it. Some requests take long, or wait for the link.
    pub fn serve(
        &self,
        team: &Team,
        from: &Member,
        request: Request,
        parcel: Option<&Path>,
    ) -> Result<(Response, Option<File>)> {
        let response = match request {
            Request::Item(id) if team.shares(id) => return self.serve_item(team, id),
            _ if !team.is_host() => return Err(not_allowed()),
            Request::Branch { known } => return self.serve_branch(team, &known),
            Request::Board { by, what } => make_move(&self.act_for(from, &by)?, team, what)?,
            Request::Amend { by, old, new, why } => {
                let amendment = Amendment { old: old.as_deref(), new: &new, why: &why };
                let version = self.act_for(from, &by)?.sharing().amend_contract(&amendment)?;
                Response::Amended { version: version.number }
            }
            Request::Land { by, name, summary } if let Some(bundle) = parcel => {
                let session = self.act_for(from, &by)?;
                let summary = summary.map(|it| self.room.sanitize_to_fit(&it));
                session.worktrees().receive(
                    team,
                    from,
                    (&name.as_str().parse()?, summary),
                    bundle,
                )?;
                Response::Received { lands_unasked: from.is_trusted }
            }
            _ => return Err(not_allowed()),
        };
        Ok((response, None))
    }

    fn act_for(&self, member: &Member, name: &TeamName) -> Result<ActiveSession<'a>> {
        if name.member != member.name {
            return Err(not_allowed());
        }
        let known = sessions::named(&self.room.store, &name.to_string())?;
        match known.filter(|it| name.is_person() || it.state != SessionState::Ended) {
            Some(session) => self.room.act_as(session.id),
            None => Err(Error::new(format!("{name} is not known to be there")).hint("try again")),
        }
    }

    fn serve_item(&self, team: &Team, id: ItemId) -> Result<(Response, Option<File>)> {
        // A guest that asked the host in turn would wait for itself.
        if !team.is_host() && !team.slot.has_made(id) {
            return Err(not_allowed());
        }
        let content = self.room.sharing().read_item(id)?;
        // A PDF would still hold the secrets that are taken out of its text.
        let path = content.path.filter(|_| secrets::scan(&content.text).is_empty());
        Ok((Response::Item { text: content.text }, path.map(File::open).transpose()?))
    }

    fn serve_branch(&self, team: &Team, known: &[CommitId]) -> Result<(Response, Option<File>)> {
        let history = self.room.repo.leading_checkout().history();
        let bundle = link_process::new_parcel(&self.room.repo)?;
        history.bundle(Some(&team.branch), &history.known_among(known)?, &bundle)?;
        Ok((Response::Branch, Some(File::open(&bundle)?)))
    }
}

fn make_move(session: &ActiveSession<'_>, team: &Team, what: BoardRequest) -> Result<Response> {
    let (room, board) = (session.room, session.board());
    let clean = |words: String| room.sanitize(&words);
    let names = |with: Vec<TeamName>| -> Vec<String> {
        with.iter().map(|it| it.as_seen_by(&team.name).to_string()).collect()
    };
    let tasks = |tasks: Vec<Task>| Response::Tasks(tasks.iter().map(|task| task.id).collect());
    let task = match what {
        BoardRequest::Add(words) => board.add_task(draft(session, words)?),
        BoardRequest::Edit(id, words) => board.edit_task(id, draft(session, words)?),
        BoardRequest::Plan { pattern, goal } => {
            return board.plan(&pattern, &clean(goal)?, None).map(tasks);
        }
        BoardRequest::Take(_) if session.state == SessionState::Ended => Err(not_allowed()),
        BoardRequest::Take(id) => {
            return Ok(match board.take(id)? {
                TakeOutcome::Taken(id) => Response::Tasks(vec![id]),
                TakeOutcome::NoneReady(reasons) => Response::NoneReady(reasons),
                TakeOutcome::Held(_) => Response::NoneReady(Vec::new()),
            });
        }
        BoardRequest::Progress { id, percent, note } => {
            board.report_progress(id, percent, &clean(note)?)
        }
        BoardRequest::Finish { id, summary, items } => {
            board.finish_task(id, &clean(summary)?, &items)
        }
        BoardRequest::GiveBack { id, why } => board.give_back_task(id, &clean(why)?),
        BoardRequest::Review { id, verified, remarks } => {
            board.review_task(id, &clean(verified)?, &room.sanitize_lines(&remarks)?)
        }
        BoardRequest::MissReview(id) => board.miss_review(id),
        BoardRequest::Offer { id, goal, files } => {
            board.offer_help(id, &clean(goal)?, &checked(session, &files)?)
        }
        BoardRequest::AnswerOffer { id, accepts } => board.answer_offer(id, accepts),
        BoardRequest::MakeTasks(id, lines) => {
            return board.make_tasks(id, room.sanitize_lines(&lines)?).map(tasks);
        }
        BoardRequest::Brainstorm { topic, with } => {
            return Ok(Response::Discussion(
                board.open_brainstorm(&clean(topic)?, &names(with))?.id(),
            ));
        }
        BoardRequest::Council { topic, with } => {
            return Ok(Response::Discussion(
                board.open_council(&clean(topic)?, &names(with))?.id(),
            ));
        }
        BoardRequest::Discuss(id, action) => {
            room.settings.limits.contract.check(
                serde_json::to_string(&action)?.len(),
                "the move",
                "shorten it",
            )?;
            let action = action.map(|words| room.sanitize_to_fit(&words));
            return Ok(Response::Discussion(board.discuss(id, action)?.id()));
        }
    }?;
    Ok(tasks(vec![task]))
}

fn draft(
    session: &ActiveSession<'_>,
    TaskWords { goal, files, after, items }: TaskWords,
) -> Result<TaskDraft> {
    let limit = session.room.settings.limits.paths_per_call;
    limit.check(after.len() + items.len(), "this call", "name fewer")?;
    Ok(TaskDraft {
        goal: session.room.sanitize(&goal)?,
        files: checked(session, &files)?,
        after,
        items,
        run: None,
    })
}

/// Before the file system is asked, so that a member learns nothing of what is outside the project.
fn checked(session: &ActiveSession<'_>, files: &[String]) -> Result<Vec<String>> {
    if !files.iter().all(|file| RepoPath::is_well_formed_word(file)) {
        return Err(not_allowed());
    }
    session.room.board().task_files(files, &session.room.repo.leading_checkout().root)
}
