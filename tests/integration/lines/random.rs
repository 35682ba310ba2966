//! Three sessions edit, commit and undo one file at random, beside a model that knows whose each
//! line is.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{FILE, committed};
use crate::fixture::{Project, Session, assert_mentions};

/// Comes between the model's lines, so that the file is full of lines that repeat.
const FILLER: [&str; 2] = ["}", ""];

#[derive(Clone, Copy, Debug)]
enum Step {
    /// Each of these three has a number that picks the place.
    Insert(usize),
    Rewrite(usize),
    Remove(usize),
    Commit,
    Undo,
}

#[derive(Clone, Copy, Debug)]
struct Format {
    is_crlf: bool,
    lacks_final_newline: bool,
    /// A clean filter commits the file in capitals.
    is_filtered: bool,
}

/// A line of its own, with the [`FILLER`] before it.
#[derive(Clone, Debug)]
struct Block {
    name: String,
    added_by: Option<usize>,
    removed_by: Option<usize>,
}

struct Model {
    blocks: Vec<Block>,
    format: Format,
}

impl Model {
    fn content(&self, counts: impl Fn(usize) -> bool) -> String {
        let is_there =
            |it: &&Block| it.added_by.is_none_or(&counts) && !it.removed_by.is_some_and(&counts);
        let blocks = self
            .blocks
            .iter()
            .filter(is_there)
            .flat_map(|it| [it.name.as_str()].into_iter().chain(FILLER));
        let end = if self.format.is_crlf { "\r\n" } else { "\n" };
        blocks.chain(["end"]).collect::<Vec<_>>().join(end)
            + if self.format.lacks_final_newline { "" } else { end }
    }

    fn as_committed(&self, content: String) -> String {
        if self.format.is_filtered { content.to_uppercase() } else { content }
    }

    /// The position of one of the blocks that are in the file.
    fn pick(&self, number: usize) -> Option<usize> {
        let present: Vec<usize> =
            (0..self.blocks.len()).filter(|at| self.blocks[*at].removed_by.is_none()).collect();
        present.get(number.checked_rem(present.len())?).copied()
    }

    /// Not within a stretch of another's lines, where new ones would rest on those, nor beside
    /// removed ones, where the order of the two is open.
    fn is_free(&self, at: usize, who: usize) -> bool {
        let others = |it: &&Block| it.added_by != Some(who);
        let around =
            [self.blocks[..at].iter().rfind(others), self.blocks[at..].iter().find(others)];
        let writers = around.map(|it| it.and_then(|it| it.added_by));
        (writers[0].is_none() || writers[0] != writers[1])
            && around.iter().flatten().all(|it| it.removed_by.is_none())
    }
}

fn play(format: Format, steps: &[(usize, Step)]) {
    let project = Project::new();
    let block = |name, added_by| Block { name, added_by, removed_by: None };
    let mut model =
        Model { blocks: (0..6).map(|n| block(format!("base {n} {{"), None)).collect(), format };
    if format.is_filtered {
        project.git(&["config", "filter.capitals.clean", "tr a-z A-Z"]);
        project.commit_files(&[(".gitattributes", "*.js filter=capitals\n")]);
    }
    project.commit_files(&[(FILE, &model.content(|_| false))]);
    let sessions = [(); 3].map(|()| project.claude());

    for (number, &(who, step)) in steps.iter().enumerate() {
        let (session, new) = (&sessions[who], block(format!("step {number} {{"), Some(who)));
        let before = model.blocks.clone();
        match step {
            Step::Insert(place) => {
                let at = model.pick(place).unwrap_or(model.blocks.len());
                if model.is_free(at, who) && model.blocks.iter().any(|it| it.added_by.is_none()) {
                    model.blocks.insert(at, new);
                    session.write(FILE, &model.content(|_| true)).passed();
                }
            }
            Step::Rewrite(place) | Step::Remove(place) => {
                let Some(at) = model.pick(place) else { continue };
                let writer = model.blocks[at].added_by;
                model.blocks[at].removed_by = Some(who);
                if matches!(step, Step::Rewrite(_)) {
                    model.blocks.insert(at + 1, new);
                }
                model.blocks.retain(|it| it.added_by.is_none() || it.added_by != it.removed_by);
                let reply = session.write(FILE, &model.content(|_| true));
                match writer.filter(|writer| *writer != who) {
                    Some(writer) => {
                        reply.stopped(&[&format!("claude-{} holds line", writer + 1)]);
                        model.blocks = before;
                    }
                    None => drop(reply.passed()),
                }
            }
            Step::Commit => commit(&project, session, &mut model, who),
            Step::Undo => {
                project.huddle(&["undo", &format!("claude-{}", who + 1), "--yes"]).ok();
                model.blocks.retain(|it| it.added_by != Some(who));
                model
                    .blocks
                    .iter_mut()
                    .for_each(|it| it.removed_by = it.removed_by.filter(|it| *it != who));
            }
        }
        assert_eq!(project.read(FILE), model.content(|_| true), "after step {number}");
        // Each has read the file again, so no write counts as one from an old read.
        for session in sessions.iter().filter(|_| !matches!(step, Step::Commit)) {
            session.end_turn();
            session.prompt("Go on");
        }
    }
    for (who, session) in sessions.iter().enumerate() {
        commit(&project, session, &mut model, who);
    }
    assert_eq!(project.git(&["diff", "HEAD"]), "");
}

fn commit(project: &Project, session: &Session<'_>, model: &mut Model, who: usize) {
    let (view, has_work) =
        (model.content(|it| it == who), model.content(|it| it == who) != model.content(|_| false));
    let said = session.huddle(&["commit", "-m", "Work"]).ok();
    assert_mentions(&said, &[if has_work { "Committed" } else { "Nothing" }]);
    assert_eq!(committed(project, FILE), model.as_committed(view));
    assert_eq!(project.git(&["diff", "--cached"]), "");
    model.blocks.retain(|it| it.removed_by != Some(who));
    model.blocks.iter_mut().for_each(|it| it.added_by = it.added_by.filter(|it| *it != who));
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        4 => (0..40_usize).prop_map(Step::Insert),
        3 => (0..40_usize).prop_map(Step::Rewrite),
        2 => (0..40_usize).prop_map(Step::Remove),
        2 => Just(Step::Commit),
        1 => Just(Step::Undo),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("PROPTEST_CASES").map_or(4, |cases| cases.parse().unwrap()),
        rng_seed: RngSeed::Fixed(15),
        failure_persistence: None,
        max_shrink_iters: 20,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_line_is_lost_doubled_or_committed_under_the_wrong_session(
        flags in any::<[bool; 2]>(),
        steps in prop::collection::vec((0..3_usize, step()), 8..20),
    ) {
        for is_filtered in [false, true] {
            let [is_crlf, lacks_final_newline] = flags.map(|flag| flag != is_filtered);
            play(Format { is_crlf, lacks_final_newline, is_filtered }, &steps);
        }
    }
}
