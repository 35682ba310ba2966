//! Links that break at any moment.

use std::collections::BTreeSet;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::clones::{TestClone, eventually};
use crate::contract::Amendment;
use crate::error::ErrorKind;
use crate::room::board::{TakeOutcome, TaskDraft};
use crate::room::sharing::{MemoryQuery, NewDecision};

#[derive(Clone, Debug)]
enum Step {
    Say(usize),
    Remember(usize),
    /// Cuts that guest's wire, or connects it again.
    Toggle(usize),
    Pause(u64),
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        4 => (0..3_usize).prop_map(Step::Say),
        1 => (0..3_usize).prop_map(Step::Remember),
        2 => (0..2_usize).prop_map(Step::Toggle),
        3 => (0..30_u64).prop_map(Step::Pause),
    ]
}

fn memories(clone: &TestClone) -> BTreeSet<String> {
    let all = MemoryQuery { query: None, paths: &[], with_superseded: true };
    clone
        .room
        .sharing()
        .recall(&all, usize::MAX)
        .unwrap()
        .iter()
        .map(|it| format!("{} {}", it.id, it.decision))
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(18), ..ProptestConfig::default() })]

    #[test]
    fn every_room_gets_each_note_and_memory_once_under_one_id(steps in prop::collection::vec(step(), 100..150)) {
        let [mut ana, mut bo, mut cy] = ["ana", "bo", "cy"].map(TestClone::new);
        let mut wires = [Some(bo.join(&mut ana)), Some(cy.join(&mut ana))];
        let (clones, mut said, mut remembered) = ([&bo, &cy, &ana], Vec::new(), 0);
        for (number, step) in steps.iter().enumerate() {
            match *step {
                Step::Say(who) => {
                    clones[who].say(None, &format!("{number:03}"));
                    said.push(format!("{number:03}"));
                }
                Step::Remember(who) => {
                    let new = NewDecision { decision: &number.to_string(), why: None, paths: &[], replaces: None };
                    clones[who].session("codex").sharing().remember(&new).unwrap();
                    remembered += 1;
                }
                Step::Toggle(who) if wires[who].is_some() => wires[who] = None,
                Step::Toggle(who) => wires[who] = Some(clones[who].connect(&ana)),
                Step::Pause(milliseconds) => std::thread::sleep(Duration::from_millis(milliseconds)),
            }
        }
        for (wire, guest) in wires.iter_mut().zip(clones) {
            wire.get_or_insert_with(|| guest.connect(&ana));
        }
        for clone in clones {
            eventually("all has come", || clone.notes().len() >= said.len() && memories(clone).len() >= remembered);
        }
        for clone in clones {
            let mut heard: Vec<_> = clone.notes().iter().map(|it| it[it.len() - 3..].to_owned()).collect();
            heard.sort();
            prop_assert_eq!((&heard, memories(clone)), (&said, memories(&ana)));
        }
    }
}

#[test]
fn no_task_is_taken_twice_while_three_rooms_race_and_links_break() {
    const TASKS: usize = 24;
    let [mut ana, mut bo, mut cy] = ["ana", "bo", "cy"].map(TestClone::new);
    let mut wires = [Some(bo.join(&mut ana)), Some(cy.join(&mut ana))];
    for number in 0..TASKS {
        let goal = ana.room.sanitize(&number.to_string()).unwrap();
        ana.room
            .person()
            .unwrap()
            .board()
            .add_task(TaskDraft { goal, ..TaskDraft::default() })
            .unwrap();
    }
    let takers = [&ana, &bo, &cy].map(|clone| {
        let (room, id) = (clone.open_room(), clone.session("codex").id);
        std::thread::spawn(move || {
            let mut taken = Vec::new();
            loop {
                match room.act_as(id).unwrap().board().take(None) {
                    Ok(TakeOutcome::Taken(id)) => taken.push(id),
                    Ok(_) => return taken,
                    Err(error) => assert_eq!(error.kind, ErrorKind::LinkDown, "{error}"),
                }
                std::thread::sleep(Duration::from_millis(60));
            }
        })
    });
    for (round, guest) in [&bo, &cy].into_iter().cycle().take(6).enumerate() {
        std::thread::sleep(Duration::from_millis(70));
        wires[round % 2] = None;
        wires[round % 2] = Some(guest.connect(&ana));
    }
    let taken = takers.map(|it| it.join().unwrap());
    let tasks = ana.room.board().refresh_tasks().unwrap();
    for (ids, name) in taken.iter().zip(["codex-1", "bo/codex-1", "cy/codex-1"]) {
        let mut own = tasks.iter().filter(|task| ids.contains(&task.id));
        assert!(own.all(|task| task.owner().unwrap().name.as_str() == name), "{taken:?}");
    }
    assert!(tasks.iter().all(|task| task.owner().is_some()) && taken[1].len() + taken[2].len() > 0);
}

#[test]
fn with_the_link_down_an_amendment_is_refused_and_never_made_later() {
    let [mut ana, mut bo] = ["ana", "bo"].map(TestClone::new);
    drop(bo.join(&mut ana));
    eventually("it knows", || !bo.room.team().is_host_linked().unwrap());
    let amend = |new| {
        bo.session("codex").sharing().amend_contract(&Amendment { old: None, new, why: "names" })
    };
    let refusal = amend("first").unwrap_err().to_string();
    assert!(
        refusal.contains("the link to ana is down") && refusal.contains("nothing was changed"),
        "{refusal}"
    );

    let _wire = bo.connect(&ana);
    assert_eq!(amend("second").unwrap().text, "# Contract\n\nsecond\n");
    assert_eq!(ana.room.sharing().contract_log().unwrap()[0].author.as_str(), "bo/codex-1");
}
