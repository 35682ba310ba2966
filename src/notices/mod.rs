//! The words of what Huddle itself tells a session.

pub mod board;
pub mod handoff;
pub mod team;

use std::collections::BTreeSet;

use crate::claims::Target;
use crate::context::Item;
use crate::contract::ContractVersion;
use crate::findings::Finding;
use crate::git::{CommitId, Head, Location, RepoPath};
use crate::ids::{FindingId, ItemId};
use crate::journal::RewriteReason;
use crate::landing::Landing;
use crate::lines::LineRanges;
use crate::memory::Memory;
use crate::sessions::Session;
use crate::shell::Threat;
use crate::text;
use crate::worktree::Worktree;

/// Leaves room, within an agent's limit, for the pointer to the rest.
const DIFF_BYTES: usize = 5_000;

pub fn taken_over(by: &Session, target: &Target, lines: Option<&LineRanges>) -> String {
    let part = lines.map(|lines| format!("{lines} of ")).unwrap_or_default();
    format!(
        "{} took over {part}{target} from you. Read it again before you rely on it.",
        by.name.to_model()
    )
}

pub fn shares_file(other: &Session, path: &RepoPath, lines: &LineRanges) -> String {
    let place = (!lines.is_empty()).then(|| format!(", at {lines}"));
    format!("{} has been editing {path} too{}.", other.name, place.unwrap_or_default())
}

/// Follows [`shares_file`], the first time that two sessions meet.
pub fn how_to_share(other: &Session) -> String {
    let task = other.task.as_deref().map(|task| format!("It is on {}. ", text::in_quotes(task)));
    format!(
        "{}Carry on, and leave its lines as they are. `huddle commit -m MESSAGE` commits only your \
         own lines, and `huddle test` tests HEAD plus those.",
        task.unwrap_or_default()
    )
}

pub fn merged_back(path: &RepoPath) -> String {
    format!(
        "Another session wrote {path} at the same moment as you. Huddle has merged the two edits; read it again before you rely on it."
    )
}

pub fn mid_edit(peer: &Session, paths: &BTreeSet<RepoPath>) -> String {
    format!(
        "{} is mid-edit in {}, so this failure may not be yours. `huddle test` runs the tests on HEAD \
         plus your work alone, and `huddle test -- COMMAND` any command.",
        peer.name,
        text::list(paths, 5)
    )
}

pub fn committed_others_work(swept: &[(Session, BTreeSet<RepoPath>)]) -> String {
    let work = swept.iter().take(10).map(|(author, files)| {
        format!("{}'s in {}", author.name.to_model(), text::list(files, 10))
    });
    format!(
        "Your commit has work that is not yours: {}. Tell the user, unless they asked for that.",
        work.collect::<Vec<_>>().join("; ")
    )
}

pub fn released_by_person(targets: &[&Target]) -> String {
    format!("The user released your claim on {}.", text::list(targets, 10))
}

pub fn also_elsewhere(other: &Session, target: &Target) -> String {
    let place = target.checkout().map(ToString::to_string).unwrap_or_default();
    let other = other.name.to_model();
    format!(
        "{other} is also working on {target}, in {place}. Nothing is blocked, but the \
         two may conflict when merged."
    )
}

pub fn left_behind(by: &Session, path: &RepoPath) -> String {
    format!(
        "{path} has uncommitted work by {}, which has ended. Keep it unless the user \
         says otherwise.",
        by.name
    )
}

pub fn finished(session: &Session, summary: &str) -> String {
    let summary = text::in_quotes(&text::headline(summary, 300).unwrap_or_default());
    format!("{} has finished and released its claims. In its words: {summary}", session.name)
}

pub fn on_screen(by: &Session, items: &[&Item]) -> String {
    let items = text::list(items, 10);
    format!("{} put {items} on the screen. Read with huddle_context_read.", by.name.to_model())
}

pub fn amended(version: &ContractVersion, diff: &str) -> String {
    let shown = text::block_quote(diff);
    let fitted = text::cut(&shown, DIFF_BYTES);
    let rest = if fitted.len() < shown.len() {
        "\n(cut: read it all with huddle_context_read id \"contract\")"
    } else {
        ""
    };
    let (author, reason) = (version.author.to_model(), text::in_quotes(&version.reason));
    format!("{author} changed the contract to v{}: {reason}\n{fitted}{rest}", version.number)
}

pub fn contract_copy() -> String {
    "This is only a copy of the contract, and nobody else sees your edit. Use \
     huddle_amend_contract."
        .to_owned()
}

/// What a command would do to the session that `whose` stands for: `your`, or `codex-1's`.
pub fn threat(threat: &Threat, whose: &str, files: &[RepoPath]) -> String {
    let files = text::list(files, 10);
    match threat {
        Threat::Work(harm) => format!("{} {whose} uncommitted work in {files}", harm.verb()),
        Threat::Switch => format!("switch the branch under {whose} work in {files}"),
        Threat::Stash(_) => format!("take or drop {whose} stash of {files}"),
        Threat::CommitHooks => {
            format!("run commit hooks that take {whose} unstaged work out of the files")
        }
        Threat::Wiring => "delete Huddle's wiring".to_owned(),
        Threat::Commit(commit) => format!("rewrite or drop {whose} commit {}", commit.short()),
        Threat::Operation(what) => {
            format!("give up {whose} unfinished {}", what.trim_start_matches("a "))
        }
        Threat::Worktree => format!("remove {whose} worktree"),
        Threat::Branch(name) => format!("delete {whose} branch {}", text::spelled_out(name)),
        Threat::Port(port) => format!("end {whose} server on port {port}"),
        Threat::Programs(port) => {
            format!("end programs by name, which may take {whose} server on port {port}")
        }
    }
}

pub fn went_ahead(by: &Session, threatened: &Threat, files: &[RepoPath]) -> String {
    let (name, action) = (&by.name, threat(threatened, "your", files));
    match threatened {
        Threat::Port(_) | Threat::Programs(_) => format!("{name} ran a command to {action}."),
        _ => format!("{name} ran a git command to {action}. Check `git status` before you go on."),
    }
}

pub fn changed_under_you(by: &[Session], paths: &[RepoPath]) -> String {
    let (paths, by) = (text::list(paths, 10), either(by));
    format!(
        "{paths}, which you hold, changed while {by} ran a shell command. Read it \
         again; `huddle restore PATH` brings back what a file held, or all that a folder has lost."
    )
}

pub fn reformatted(by: &Session, paths: &[RepoPath]) -> String {
    let paths = text::list(paths, 10);
    format!(
        "A command of {}'s has reformatted {paths}. Your lines are still yours; read them again before you edit.",
        by.name
    )
}

pub fn counted_as_yours(others: &[Session], paths: &[RepoPath]) -> String {
    let (paths, others) = (text::list(paths, 10), either(others));
    format!(
        "{paths}, which you hold, changed while commands of both yours and {others} ran. That \
         counts as your work; if it is not, `huddle restore PATH` brings back what it held."
    )
}

pub fn unsure(to: &Session, suspects: &[Session], paths: &[RepoPath]) -> String {
    let others: Vec<Session> = suspects.iter().filter(|it| it.id != to.id).cloned().collect();
    format!(
        "{} changed, by your command or by {}: Huddle cannot tell. If it was yours, run `huddle \
         changes --assign {} PATH...`.",
        text::list(paths, 10),
        either(&others),
        to.name
    )
}

pub fn not_saved_yet(files: &[Location]) -> String {
    format!(
        "Huddle has had no time or space yet to save {}, such as {}. If they are dependencies or \
         build output, add them to .gitignore.",
        text::count(files.len(), "uncommitted file"),
        files[0].path
    )
}

fn either(sessions: &[Session]) -> String {
    sessions.iter().map(|session| session.name.to_model()).collect::<Vec<_>>().join(" or ")
}

pub fn you_changed(holder: &Session, paths: &[RepoPath]) -> String {
    let (paths, holder) = (text::list(paths, 10), holder.name.to_model());
    format!(
        "{paths}, which {holder} holds, changed while your command ran. The holder or \
         the user can bring it back with `huddle restore PATH`. Run such tools on your own \
         files only."
    )
}

pub fn head_moved(from: &Head, to: &Head) -> String {
    let place = |head: &Head| {
        let commit = head.commit.as_ref().map_or("no commit", CommitId::short);
        format!("{} ({commit})", head.branch.as_deref().unwrap_or("a detached HEAD"))
    };
    let what = if from.branch == to.branch { "HEAD moved" } else { "The branch changed" };
    format!("{what} under you, from {} to {}. Files may have changed too.", place(from), place(to))
}

pub fn peer_committed(author: &Session, commit: &CommitId) -> String {
    format!(
        "Work by {} is now committed, as {}. Your uncommitted lines stay yours.",
        author.name.to_model(),
        commit.short()
    )
}

pub fn committed(by: &Session, paths: &[&RepoPath]) -> String {
    let by = if by.is_person() { "The user" } else { by.name.as_str() };
    format!("{by} committed your changes to {}.", text::list(paths, 10))
}

pub fn rewritten(by: &Session, reason: RewriteReason<'_>, paths: &BTreeSet<&RepoPath>) -> String {
    let action = match reason {
        RewriteReason::Undo(undone) if undone.id == by.id && !by.is_person() => {
            "took back its own edits in".to_owned()
        }
        RewriteReason::CommitHooks(_) => "ran the commit hooks, which changed".to_owned(),
        RewriteReason::Undo(undone) if !undone.is_person() => {
            format!("took back {}'s edits in", undone.name)
        }
        RewriteReason::Adopt => "did the user's task in a copy, which has now changed".to_owned(),
        _ => "restored an earlier version of".to_owned(),
    };
    format!(
        "{} {action} {}. Read it again before you edit it.",
        by.name.to_model(),
        text::list(paths, 10)
    )
}

pub fn decided(path: &RepoPath, memory: &Memory) -> String {
    let quote = |words: &str| {
        text::in_quotes(&text::headline(&words.replace('\n', " "), 500).unwrap_or_default())
    };
    let why =
        memory.why.as_deref().map(|why| format!(", because {}", quote(why))).unwrap_or_default();
    format!(
        "{} recorded a decision that concerns {path} ({}): {}{why}",
        memory.author.to_model(),
        memory.id,
        quote(&memory.decision)
    )
}

pub fn landed(
    Landing { worktree, target, .. }: &Landing,
    commits: &[String],
    files: &BTreeSet<RepoPath>,
    shared: &BTreeSet<RepoPath>,
    is_on_target: bool,
) -> String {
    let subjects = commits.iter().filter_map(|subject| text::headline(subject, 100));
    let subjects = text::list(subjects.map(|subject| text::in_quotes(&subject)), 3);
    let shared = text::list(shared, 10);
    let effect = match (shared.is_empty(), is_on_target) {
        (true, _) => "It touches none of your files.".to_owned(),
        (false, true) => format!("It touches your files: {shared}. Read them again."),
        (false, false) => {
            format!("It touches your files: {shared}. Merge {target} before you go on.")
        }
    };
    format!(
        "{worktree} landed on {target} ({subjects}), changing {}. {effect}",
        text::list(files, 10)
    )
}

pub fn own_work_landed(Landing { target, .. }: &Landing) -> String {
    format!("This worktree's work is committed, and has landed on {target}.")
}

pub fn fix_landing(worktree: &Worktree, problem: &str, output: Option<ItemId>) -> String {
    let output = output.map(|item| format!(" Read {item} with huddle_context_read."));
    format!(
        "Your branch did not land: {problem}.{} Run `git merge {}` here to get the same \
         result, fix it, and say when it is ready to land again.",
        output.unwrap_or_default(),
        worktree.target
    )
}

pub fn found(Finding { id, detail, .. }: &Finding) -> String {
    format!(
        "Radar {id}: {detail} Agree on a fix with huddle_note, or close it with \
         huddle_note(reply_to: \"{id}\", text: \"won't fix: why\")."
    )
}

pub fn answered(by: &Session, finding: FindingId, reason: &str) -> String {
    format!("{} closed {finding} unfixed: {}", by.name.to_model(), text::in_quotes(reason))
}
