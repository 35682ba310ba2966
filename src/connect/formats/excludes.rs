//! Huddle's block in `.git/info/exclude`.

const BEGIN: &str = "# Begin: added by `huddle connect`\n";
const END: &str = "# End: removed by `huddle disconnect`\n";

pub fn install(text: &str, patterns: &[String]) -> String {
    let block = format!("{BEGIN}{}\n{END}", patterns.join("\n"));
    if text.contains(&block) {
        return text.to_owned();
    }
    let rest = uninstall(text);
    let separator = if rest.is_empty() || rest.ends_with('\n') { "" } else { "\n" };
    format!("{rest}{separator}{block}")
}

pub fn uninstall(text: &str) -> String {
    let around =
        text.split_once(BEGIN).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    around.map_or_else(|| text.to_owned(), |(before, after)| format!("{before}{after}"))
}
