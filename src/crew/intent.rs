//! What the person means by what they say in a chat. In doubt, it costs nothing.

const RESUME: [&str; 4] = ["resume", "continue", "go on", "/resume"];
/// How a question begins that has no question mark.
const QUESTIONS: &[&str] = &[
    "what ",
    "what's ",
    "where ",
    "where's ",
    "why ",
    "how ",
    "who ",
    "which ",
    "is ",
    "are ",
    "explain ",
    "describe ",
    "summarize ",
    "summarise ",
    "tell me ",
    "show me ",
];
/// How a remark begins, which may be no goal however long it is.
const REMARKS: &[&str] = &[
    "yes", "no", "ok", "okay", "thanks", "thank", "hi", "hello", "hey", "stop", "wait", "cancel",
    "oops", "never", "sorry", "great", "nice", "looks", "that", "that's", "this", "it", "it's",
    "can", "could", "did", "does", "should", "good", "do", "don't", "i",
];
/// A line with one of these, unquoted, reads as a sentence.
const SMALL_WORDS: &[&str] = &[
    "a", "an", "the", "to", "for", "of", "in", "on", "with", "that", "it", "and", "so", "when",
    "from", "is", "my", "this",
];
/// Goals often begin with these, though each is a command somewhere, or close to one.
const VERBS: &[&str] = &[
    "add", "change", "clean", "clear", "find", "install", "make", "merge", "print", "remove",
    "show", "sort", "split", "write",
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
        let said = said.strip_prefix("please ").unwrap_or(&said);
        let words: Vec<&str> = said.split_whitespace().collect();
        // Chinese and Japanese put no spaces between their words, of about two characters each.
        let unspaced = said.chars().filter(|c| ('\u{3040}'..='\u{9fff}').contains(c)).count() / 2;
        let length =
            words.iter().filter(|it| it.contains(char::is_alphabetic)).count().max(unspaced);
        let first = words.first().map_or("", |word| word.trim_end_matches([',', '.', '!']));
        let is_one_sentence = !said.contains(['\n', '?']) && !said.contains(". ");
        let begins_as_a_question =
            is_one_sentence && QUESTIONS.iter().any(|it| said.starts_with(it));
        let is_like_a_command = || {
            let has_flag = words.iter().any(|word| word.starts_with('-') || word.contains('='));
            !Self::is_an_order(&words)
                && (first.starts_with('/')
                    || has_flag && !Self::is_a_sentence(&words)
                    || which::which(first).is_ok())
        };
        if RESUME.contains(&said.trim_end_matches(['.', '!'])) {
            Self::Resume
        } else if length < 2 {
            Self::Stray
        } else if said.ends_with(['?', '？']) || begins_as_a_question {
            Self::Question
        } else if length < 3 || REMARKS.contains(&first) || is_like_a_command() {
            Self::PerhapsGoal
        } else {
            Self::Goal
        }
    }

    /// As opposed to a command and its arguments.
    pub fn is_a_sentence(words: &[&str]) -> bool {
        words.len() > 2 && words[1..].iter().any(|word| SMALL_WORDS.contains(word))
    }

    /// A sentence that is a goal, though its first word may name a command.
    pub fn is_an_order(words: &[&str]) -> bool {
        Self::is_a_sentence(words) && VERBS.contains(&words[0].to_lowercase().as_str())
    }
}

#[cfg(test)]
#[test]
fn only_a_sentence_is_a_goal_or_a_question() {
    use Intent::{Goal, PerhapsGoal, Question, Resume, Stray};
    let cases = [
        ("Fix the rounding", Goal),
        ("Please sort the list by date", Goal),
        ("Why does it crash? Find out and fix it.", Goal),
        ("添加退款的功能", Goal),
        ("where are we with this?", Question),
        ("what has landed", Question),
        ("现在进展如何？", Question),
        ("explain cart.js to me.", Question),
        ("export FOO=bar BAZ=1", PerhapsGoal),
        ("do not touch package.json", PerhapsGoal),
        ("fix it", PerhapsGoal),
        ("Thanks, that was quick", PerhapsGoal),
        ("please stop the run", PerhapsGoal),
        ("can you explain this", PerhapsGoal),
        ("git commit the lot", PerhapsGoal),
        ("/model claude opus", PerhapsGoal),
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
