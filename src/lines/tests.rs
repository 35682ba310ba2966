//! Files are written here with `|` for each line end.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::ids::SessionId;

fn who(number: u8) -> SessionId {
    i64::from(number).into()
}

fn file(text: &str) -> Vec<u8> {
    text.replace('|', "\n").into_bytes()
}

fn shown(content: Vec<u8>) -> String {
    String::from_utf8(content).unwrap().replace('\n', "|")
}

/// Each step is `1 CONTENT` for session 1's edit tool, `1$ CONTENT` for its command, with 0 for the
/// person, or `= CONTENT` for a commit. Also gives whose lines the last step has touched.
fn play(base: &str, steps: &[&str]) -> (Weave, Vec<SessionId>) {
    let (mut weave, mut touched) = (Weave::new(&file(base)), Vec::new());
    let mut present = file(base);
    for step in steps {
        let (doer, content) = step.split_once(' ').unwrap();
        if doer == "=" {
            weave.rebase(&file(content), &[], &|_| false);
            assert_eq!(shown(weave.content(|_| false)), content);
        } else {
            let session = who(doer[..1].parse().unwrap());
            let writer =
                if doer.ends_with('$') { Writer::Program(session) } else { Writer::Tool(session) };
            present = file(content);
            touched = weave.change(writer, &present).iter().map(|it| it.author).collect();
        }
        weave = Weave::load(&weave.store().unwrap(), &present).unwrap();
        assert_eq!(shown(weave.content(|_| true)), shown(present.clone()));
    }
    touched.dedup();
    (weave, touched)
}

/// Sessions 1 and 2 have these views, and each can be committed alone.
#[track_caller]
fn check_apart(base: &str, steps: &[&str], views: [&str; 2]) {
    let (weave, touched) = play(base, steps);
    assert_eq!([1, 2].map(|it| shown(weave.view(&[who(it)]))), views);
    assert_eq!(touched, []);
    assert!([1, 2].iter().all(|it| weave.foundations_of(&[who(*it)]).is_empty()), "{weave:?}");
}

#[test]
fn lines_that_are_added_side_by_side_are_each_their_authors() {
    check_apart("h|x|", &["1 h|a|x|", "2 h|b|a|x|"], ["h|a|x|", "h|b|x|"]);
    check_apart("h|x|", &["1 h|a|x|", "2 h|a|b|x|", "1 h|a|b|c|x|"], ["h|a|c|x|", "h|b|x|"]);
    check_apart("h|x|", &["1 h|a|x|", "2 h|a|a|x|"], ["h|a|x|", "h|a|x|"]);
    check_apart("h|x|y|", &["1 h|X|y|", "2 h|b|X|y|"], ["h|X|y|", "h|b|x|y|"]);
    check_apart("h|x|y|", &["1 h|X|y|", "2 h|X|b|y|"], ["h|X|y|", "h|x|b|y|"]);
    check_apart("h|x|y|", &["1 h|y|", "2 H|y|"], ["h|y|", "H|x|y|"]);
    check_apart(
        "f():|  x|",
        &["1 f(a):|  x|", "2 f(a):|  b|  x|"],
        ["f(a):|  x|", "f():|  b|  x|"],
    );
}

#[test]
fn blocks_that_begin_and_end_alike_stay_whole() {
    let [x, a, b] = ["x", "a", "b"].map(|name| format!("#[test]|fn {name}() {{|    go();|}}|"));
    let orders = [[&x, &a, &b], [&x, &b, &a], [&a, &b, &x], [&b, &a, &x], [&a, &x, &b]];
    for order in orders {
        let with = |blocks: &[&String]| {
            order
                .iter()
                .filter(|it| blocks.contains(it))
                .map(|it| it.as_str())
                .collect::<Vec<_>>()
                .join("|")
        };
        let steps = [format!("1 {}", with(&[&x, &a])), format!("2 {}", with(&[&x, &a, &b]))];
        check_apart(&x, &[&steps[0], &steps[1]], [&with(&[&x, &a]), &with(&[&x, &b])]);
    }
}

#[test]
fn line_ends_and_a_byte_order_mark_belong_to_nobody() {
    check_apart("x", &["1 x|a", "2 x|a|b|"], ["x|a", "x|b|"]);
    check_apart("x|y", &["1 x|y|", "2 b|x|y|"], ["x|y|", "b|x|y"]);
    check_apart("x|y|", &["1 x", "2 b|x"], ["x", "b|x|y|"]);
    check_apart("x\r|y", &["1 x\r|y\r|a", "2 x\r|y\r|a\r|b"], ["x\r|y\r|a", "x\r|y\r|b"]);
    check_apart("x|", &["1 x|a|", "2 b\r|x\r|a\r|"], ["x\r|a\r|", "b\r|x\r|"]);
    let marked = ["1 \u{feff}a|x|", "2 \u{feff}b|a|x|"];
    check_apart("\u{feff}x|", &marked, ["\u{feff}a|x|", "\u{feff}b|x|"]);
}

#[test]
fn a_formatter_leaves_each_line_its_authors() {
    let both = ["1 x|f(a,b)|y|", "2 x|f(a,b)|g('c')|y|"];
    let formatted = |last| [both[0], both[1], last];
    let wrapped = formatted("3$ x|f(|  a,|  b,|);|g(\"c\");|y|");
    check_apart("x|y|", &wrapped, ["x|f(|  a,|  b,|);|y|", "x|g(\"c\");|y|"]);
    let indented = formatted("3$  x| f(a,b)| g('c')| y|");
    check_apart("x|y|", &indented, [" x| f(a,b)| y|", " x| g('c')| y|"]);
    assert!(!play("x|y|", &indented).0.authors().contains(&who(3)));
    check_apart("x|y|", &formatted("3$ g('c')|x|f(a,b)|y|"), ["x|f(a,b)|y|", "g('c')|x|y|"]);
    check_apart("x|y|", &formatted("3$ x|f(a, b)|g('c')|new|y|"), ["x|f(a, b)|y|", "x|g('c')|y|"]);
    let functions = [
        "1 x|a {|  a|}|",
        "2 x|a {|  a|}|b {|  b|}|",
        "3$ x|a {|  a;|}|b {|  b;|}|",
        "2 x|a {|  a;|}|b {|  b;|  c|}|",
    ];
    check_apart("x|", &functions, ["x|a {|  a;|}|", "x|b {|  b;|  c|}|"]);
}

#[test]
fn a_new_layout_of_committed_lines_alone_is_its_makers_and_in_nobodys_way() {
    check_apart("if:|  x|y|", &["1$ if:|x|y|", "2 if:|x|y|b|"], ["if:|x|y|", "if:|  x|y|b|"]);
    check_apart("x|y|", &["1$ x;|y;|", "2 z;|y;|"], ["x|y;|", "z;|y|"]);
}

#[test]
fn what_a_hook_has_changed_around_a_peers_lines_leaves_that_peer_a_sound_view() {
    let cases = [
        ("x|'y'|z|", ["1 x|'a'|z|", "2 x|'a'|z|b|"], "x|Y|z|b|"),
        ("[|x,|]|z|", ["1 [|x,|a,|]|z|", "2 [|x,|a,|b,|]|z|"], "[x, b]|z|"),
    ];
    for (base, steps, committed) in cases {
        let mut weave = play(base, &steps).0;
        weave.rebase(&file(committed), &[who(2)], &|_| false);
        assert_eq!((weave.authors(), shown(weave.view(&[]))), ([who(1)].into(), committed.into()));
    }
}

#[test]
fn a_change_of_anothers_work_touches_it_and_rests_on_it() {
    let cases: [(&[&str], &str); 4] = [
        (&["1 x|a|y|", "2 x|b|y|"], "x|a|y|"),
        (&["1 x|a|y|", "2 x|  a|y|"], "x|a|y|"),
        (&["1 x|a|y|", "2 x|y|"], "x|a|y|"),
        (&["1 y|", "2 x|y|b|"], "y|"),
    ];
    for (steps, view) in cases {
        let (weave, touched) = play("x|y|", steps);
        assert_eq!(
            (touched, shown(weave.view(&[who(1)]))),
            (vec![who(1)], view.into()),
            "{steps:?}"
        );
        assert_eq!(weave.foundations_of(&[who(2)]), [who(1)].into(), "{steps:?}");
        assert_eq!(weave.foundations_of(&[who(1)]), [].into(), "{steps:?}");
    }
}

#[test]
fn lines_within_anothers_new_ones_touch_nothing_and_rest_on_them_until_those_are_committed() {
    let cases = [
        ("x|", ["1 x|f {|  a|}|", "2 x|f {|  a|  b|}|"]),
        ("x|", ["1 x|f:|  a|", "2 x|f:|  a|  b|"]),
        ("", ["1 a|", "2 b|a|"]),
    ];
    for (base, steps) in cases {
        let (mut weave, touched) = play(base, &steps);
        assert_eq!(
            (touched, weave.foundations_of(&[who(2)])),
            (vec![], [who(1)].into()),
            "{steps:?}"
        );
        weave.rebase(&weave.view(&[who(1)]), &[], &|_| false);
        assert_eq!(
            (weave.authors(), weave.foundations_of(&[who(2)])),
            ([who(2)].into(), [].into())
        );
    }
}

#[test]
fn work_that_is_put_back_or_deleted_by_hand_is_in_no_view() {
    for steps in [["1 X|y|", "1 x|y|"], ["1 X|y|", "0$ x|y|"], ["1 x|a|y|", "0$ x|y|"]] {
        assert_eq!(play("x|y|", &steps).0.authors(), [].into(), "{steps:?}");
    }
}

#[test]
fn lines_keep_their_authors_through_a_partial_commit_and_a_pull() {
    let both = ["1 a|x|y|c|", "2 a|x|b|y|c|"];
    check_apart("x|y|", &[both[0], both[1], "= x|b|y|"], ["a|x|b|y|c|", "x|b|y|"]);
    check_apart("x|y|", &[both[0], both[1], "= x|y|c|"], ["a|x|y|c|", "x|b|y|c|"]);
    let pulled = [both[0], both[1], "0$ a|X|b|y|c|", "= X|y|"];
    check_apart("x|y|", &pulled, ["a|X|y|c|", "X|b|y|"]);
    assert_eq!(play("x|y|", &pulled).0.lines_of(who(1)).to_string(), "lines 1, 5");
}

#[test]
fn a_merge_takes_lines_that_are_added_at_one_place_and_refuses_two_changes_of_one() {
    let merged =
        |ours, theirs| merge(b"x\ny\n", &file(ours), &file(theirs)).map(shown).map_err(shown);
    assert_eq!(merged("x|a|y|", "x|b|y|"), Ok("x|a|b|y|".into()));
    assert_eq!(merged("x|a|b|y|", "x|b|y|"), Ok("x|a|b|y|".into()));
    assert_eq!(merged("x|a|y|", "X|Y|"), Ok("X|a|Y|".into()));
    assert_eq!(merged("a|y|", "X|Y|"), Err("a|Y|".into()));
}

#[test]
fn a_replacement_is_worked_out_only_where_the_tool_would_not_have_to_guess() {
    let outcome = |content: &str, old: &str, everywhere| {
        let replacement =
            Replacement { old: old.replace('|', "\n"), new: "z\n".into(), everywhere };
        Proposal::Replace(vec![replacement]).outcome(&file(content)).map(shown)
    };
    assert_eq!(outcome("x\r|y\r|", "x|", false), Some("z\r|y\r|".into()));
    assert_eq!(outcome("x|x|", "x|", true), Some("z|z|".into()));
    assert_eq!(outcome("", "", false), Some("z|".into()));
    assert_eq!(
        [outcome("x|x|", "x|", false), outcome("x|", "y", true), outcome("x|", "", false)],
        [None, None, None]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..ProptestConfig::default() })]

    /// [`play`] checks both ends of the weave at each step.
    #[test]
    fn the_present_and_the_committed_content_are_exact_after_any_changes(
        steps in prop::collection::vec(("[012]\\$?|=", "((x|y|z| x|\\}|)\\|){0,8}"), 1..8),
    ) {
        let steps: Vec<String> = steps.iter().map(|(doer, content)| format!("{doer} {content}")).collect();
        play("x|y|", &steps.iter().map(String::as_str).collect::<Vec<_>>());
    }

    #[test]
    fn a_change_that_is_judged_far_from_others_touches_none_of_their_lines(
        lines in prop::collection::vec("x\\||\\}\\||\\|", 400),
        [theirs, own] in prop::array::uniform2((0..397_usize, 0..3_usize, "(x\\||new\\||\\|){0,3}")),
    ) {
        let edit = |lines: &[String], (at, removed, added): &(usize, usize, String)| {
            let added: Vec<String> = added.split_inclusive('|').map(str::to_owned).collect();
            [&lines[..*at], &added, &lines[lines.len().min(at + removed)..]].concat()
        };
        let shared = edit(&lines, &theirs);
        let (content, next) = (file(&shared.concat()), file(&edit(&shared, &own).concat()));
        let (mut weave, _) = play(&lines.concat(), &[&format!("1 {}", shared.concat())]);
        let is_far = weave.store().unwrap().is_far_from_others(who(2), &content, &next);
        prop_assert!(!is_far || weave.change(Writer::Tool(who(2)), &next).is_empty());
        prop_assert!(is_far || own.0.abs_diff(theirs.0) < 200 || content == next);
    }
}
