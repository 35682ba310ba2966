//! What the person means by what they say in a chat. In doubt, it costs nothing.

const RESUME: [&str; 4] = ["resume", "continue", "go on", "/resume"];
const QUESTION_WORDS: [&str; 10] =
    ["what", "what's", "where", "where's", "why", "how", "who", "which", "is", "are"];
/// How a remark begins that is no goal, however long it is.
const REMARKS: [&str; 17] = [
    "yes", "no", "ok", "okay", "thanks", "thank", "hi", "hello", "hey", "stop", "wait", "cancel",
    "oops", "never", "sorry", "great", "looks",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    Goal,
    /// It starts a run only on a yes.
    PerhapsGoal,
    Question,
    Resume,
    /// One word, or none.
    Stray,
}

impl Intent {
    pub fn of(said: &str) -> Self {
        let said = said.trim().to_lowercase();
        let mut words = said.split_whitespace().filter(|word| word.contains(char::is_alphabetic));
        // Chinese and Japanese put no spaces between their words, of about two characters each.
        let length = words
            .clone()
            .count()
            .max(said.chars().filter(|c| ('\u{3040}'..='\u{9fff}').contains(c)).count() / 2);
        let first = words.next().unwrap_or_default().trim_end_matches([',', '.', '!']);
        if RESUME.contains(&said.trim_end_matches(['.', '!'])) {
            Self::Resume
        } else if length < 2 {
            Self::Stray
        } else if said.ends_with(['?', '？'])
            || QUESTION_WORDS.contains(&first) && !said.contains(['\n', '.', '?'])
        {
            Self::Question
        } else if length < 3 || REMARKS.contains(&first) {
            Self::PerhapsGoal
        } else {
            Self::Goal
        }
    }
}

#[cfg(test)]
#[test]
fn only_a_sentence_is_a_goal_or_a_question() {
    use Intent::{Goal, PerhapsGoal, Question, Resume, Stray};
    let cases = [
        ("Fix the rounding", Goal),
        ("Why does it crash? Find out and fix it.", Goal),
        ("添加退款的功能", Goal),
        ("where are we with this?", Question),
        ("what has landed", Question),
        ("现在进展如何？", Question),
        ("fix it", PerhapsGoal),
        ("Thanks, that was quick", PerhapsGoal),
        ("Resume.", Resume),
        ("y", Stray),
        ("why?", Stray),
        ("1 2 3 ?", Stray),
        ("", Stray),
    ];
    for (said, intent) in cases {
        assert_eq!(Intent::of(said), intent, "{said}");
    }
}
