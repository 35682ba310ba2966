//! Picks the plain `git` commands out of PowerShell. All else in it counts as an unknown script.

use std::path::Path;

use super::Script;

/// A word that the POSIX reader cannot work out.
const UNKNOWN: &str = "\"$unknown\"";

impl Script {
    pub fn read_powershell(command: &str, cwd: &Path) -> Self {
        let posix: Vec<String> = statements(command).iter().filter_map(|it| as_posix(it)).collect();
        Self { is_opaque: true, ..Self::read(&posix.join("\n"), cwd) }
    }
}

/// A statement that runs git or changes the folder, as a POSIX shell would take it.
fn as_posix(words: &[String]) -> Option<String> {
    let (program, arguments) = words.split_first()?;
    let program = match program.to_lowercase().as_str() {
        "git" | "git.exe" => "git",
        "cd" | "chdir" | "sl" | "set-location" | "pushd" | "push-location" => "cd",
        "popd" | "pop-location" => return Some(format!("cd {UNKNOWN}")),
        _ => return None,
    };
    let is_operand = |word: &&String| program == "git" || !word.starts_with('-');
    let arguments = arguments.iter().take_while(|word| !is_redirection(word)).filter(is_operand);
    let quoted = arguments.map(|word| match shlex::try_quote(&word.replace('\\', "/")) {
        Ok(quoted) if !word.contains(['$', '`']) && !word.starts_with('@') => quoted.into_owned(),
        _ => UNKNOWN.to_owned(),
    });
    Some([program.to_owned()].into_iter().chain(quoted).collect::<Vec<_>>().join(" "))
}

fn is_redirection(word: &str) -> bool {
    word.trim_start_matches(|c: char| c.is_ascii_digit() || c == '*').starts_with('>')
}

/// The words of each statement, pipeline stage and block, without their quotes.
fn statements(command: &str) -> Vec<Vec<String>> {
    let (mut statements, mut words, mut word) = (Vec::new(), Vec::new(), None::<String>);
    let mut chars = command.chars().chain(['\n']).peekable();
    while let Some(c) = chars.next() {
        match c {
            '\'' | '"' => {
                word.get_or_insert_default().extend(chars.by_ref().take_while(|it| *it != c));
            }
            '`' => match chars.next() {
                Some('\r') => drop(chars.next_if_eq(&'\n')),
                Some('\n') | None => {}
                Some(escaped) => word.get_or_insert_default().push(escaped),
            },
            '#' if word.is_none() => while chars.next_if(|it| *it != '\n').is_some() {},
            ';' | '|' | '&' | '\n' | '{' | '}' | '(' | ')' => {
                words.extend(word.take());
                // What is in parentheses gives the statement around it an argument.
                words.extend((c == '(').then(|| "$".to_owned()));
                statements.push(std::mem::take(&mut words));
            }
            _ if c.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    statements
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_git_and_changes_of_folder_are_kept() {
        let cases: [(&str, &[&str]); 7] = [
            ("Set-Content a.rs x; git reset --hard 2>$null", &["git reset --hard"]),
            (r"Set-Location -Path src\app && & Git.exe add .", &["cd src/app", "git add ."]),
            ("if ($?) { git stash } # git clean -fd", &["git stash"]),
            ("Write-Host 'then; git reset --hard'", &[]),
            ("git commit `\r\n -m \"a; b\"", &["git commit -m 'a; b'"]),
            ("git restore $file", &["git restore \"$unknown\""]),
            ("git add (Get-Item a)", &["git add \"$unknown\""]),
        ];
        for (command, expected) in cases {
            let kept: Vec<_> = statements(command).iter().filter_map(|it| as_posix(it)).collect();
            assert_eq!(kept, expected, "{command}");
        }
    }
}
