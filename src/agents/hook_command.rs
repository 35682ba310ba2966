//! A hook's command line: how it is spelled for each shell, recognised later, and run.
//!
//! The files in `hooks/` hold the POSIX spelling. The one for Windows is derived from it.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::{ConnectTarget, LISTEN, WiringScope};
use crate::settings;

/// The keys under which an agent takes a second command, for Windows.
const WINDOWS_KEYS: [&str; 2] = [CODEX_WINDOWS_KEY, COPILOT_WINDOWS_KEY];
pub(super) const CODEX_WINDOWS_KEY: &str = "commandWindows";
pub(super) const COPILOT_WINDOWS_KEY: &str = "powershell";
/// All that any spelling puts before the program.
const LEADING_WORDS: [&str; 6] = ["{", "&", "cmd", "/C", "$nudge", "="];

/// An agent's hooks, with what it takes to spell them for Windows.
pub(super) struct HookTemplate {
    /// A file from `hooks/`.
    pub json: &'static str,
    pub windows_shell: WindowsShell,
    /// One of the [`WINDOWS_KEYS`], if one config can serve both systems.
    pub windows_key: Option<&'static str>,
}

/// What runs an agent's hook commands on Windows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WindowsShell {
    PowerShell,
    /// PowerShell, behind a `&` that the agent adds itself.
    PowerShellCall,
    /// Git Bash if it is installed, unless the handler asks for PowerShell.
    BashOrPowerShell,
    CmdOrPowerShell,
}

/// A hook that is ready to start, and what to send it on standard input.
pub struct HookProcess {
    pub command: Command,
    pub input: String,
}

impl HookTemplate {
    /// The hooks, pointed at this binary. Shared wiring is the same on every system.
    pub fn fill(&self, target: &ConnectTarget<'_>) -> Value {
        let is_shared = target.scope == WiringScope::Shared;
        fill_handlers(self.json, target, &|handler, arguments| {
            let command = self.windows_shell.command(target.program, arguments);
            match self.windows_key {
                Some(key) if is_shared || settings::is_windows() => handler[key] = command.into(),
                None if !is_shared && settings::is_windows() => {
                    if self.windows_shell == WindowsShell::BashOrPowerShell
                        && command.starts_with(['&', '$'])
                    {
                        handler["shell"] = "powershell".into();
                    }
                    handler["command"] = command.into();
                }
                _ => {}
            }
        })
    }
}

/// A file from `hooks/`, pointed at this binary, for POSIX shells alone.
pub(super) fn posix_only(json: &str, target: &ConnectTarget<'_>) -> Value {
    fill_handlers(json, target, &|_, _| ())
}

/// `adapt` is given each handler, and the arguments that it passes to `huddle`.
fn fill_handlers(
    json: &str,
    target: &ConnectTarget<'_>,
    adapt: &dyn Fn(&mut Value, &str),
) -> Value {
    let program = shlex::try_quote(target.program).unwrap_or(target.program.into());
    let mut hooks: Value = serde_json::from_str(json).expect("the files in hooks/ are JSON");
    let mut pending = vec![&mut hooks];
    while let Some(value) = pending.pop() {
        let command = value.get("command").and_then(Value::as_str).unwrap_or_default().to_owned();
        if let Some((before, after)) = command.split_once("huddle ") {
            value["command"] = format!("{before}{program} {after}").into();
            adapt(value, after.split(" 2>").next().unwrap_or(after));
            continue;
        }
        match value {
            Value::Array(items) => pending.extend(items),
            Value::Object(members) => pending.extend(members.values_mut()),
            _ => {}
        }
    }
    hooks
}

impl WindowsShell {
    /// Each of these exits 0 if the binary is gone, except where the agent ignores that anyway.
    /// None redirects a stream, since PowerShell would then decode it by the console's code page.
    fn command(self, program: &str, arguments: &str) -> String {
        // PowerShell takes curly quotes for straight ones.
        let escape = |c| "'\u{2018}\u{2019}".contains(c).then_some(c).into_iter().chain([c]);
        let quoted = format!("'{}'", program.chars().flat_map(escape).collect::<String>());
        // Shells agree only on a word that needs no quotes.
        let bare = Some(program.replace('\\', "/"))
            .filter(|path| path.chars().all(|c| c.is_alphanumeric() || ":/._-".contains(c)));
        match (self, bare) {
            _ if arguments.ends_with(LISTEN) => format!(
                "$nudge = & {quoted} {arguments}; \
                 if ($nudge) {{ [Console]::Error.WriteLine($nudge); exit 2 }}; exit 0"
            ),
            (Self::CmdOrPowerShell, Some(bare)) => format!("{bare} {arguments}"),
            (Self::CmdOrPowerShell, None) => format!("cmd /C \"{program}\" {arguments}"),
            (Self::BashOrPowerShell, Some(bare)) => format!("{bare} {arguments}; exit 0"),
            (Self::PowerShellCall, _) => format!("{quoted} {arguments}; exit 0"),
            (Self::PowerShell | Self::BashOrPowerShell, _) => {
                format!("& {quoted} {arguments}; exit 0")
            }
        }
    }
}

/// The agent that one of Huddle's hook commands names, wherever its binary was at the time.
pub(super) fn agent_of_hook(command: &str) -> Option<String> {
    let words = shlex::split(command)?;
    let start = words.iter().take_while(|word| LEADING_WORDS.contains(&word.as_str())).count();
    let [program, subcommand, agent, ..] = &words[start..] else { return None };
    let program = Path::new(program).file_name()?.to_string_lossy();
    let is_huddles = program.contains("huddle") && subcommand == "hook";
    is_huddles.then(|| agent.trim_end_matches(';').to_owned())
}

/// The command that an agent takes from a handler on this system.
pub fn command_of(handler: &Value) -> Option<&str> {
    let for_windows = WINDOWS_KEYS.into_iter().filter(|_| settings::is_windows());
    for_windows.chain(["command"]).find_map(|key| handler.get(key)?.as_str())
}

impl HookProcess {
    /// Runs `script` in `posix_shell`, or on Windows in PowerShell.
    pub(super) fn in_shell(posix_shell: &str, script: &str, input: &str) -> Self {
        let (shells, flags): (_, &[&str]) = if settings::is_windows() {
            (["pwsh", "powershell"], &["-NoProfile", "-NonInteractive", "-Command"])
        } else {
            ([posix_shell, "sh"], &["-c"])
        };
        let [preferred, standard] = shells;
        let mut command = Command::new(which::which(preferred).unwrap_or_else(|_| standard.into()));
        command.args(flags).arg(script);
        Self { command, input: input.to_owned() }
    }
}

#[cfg(test)]
mod tests {
    use super::WindowsShell::{BashOrPowerShell, CmdOrPowerShell, PowerShell, PowerShellCall};
    use super::*;

    #[test]
    fn each_windows_spelling_quotes_for_its_shells_and_is_recognised() {
        let (plain, spaced) = (r"C:\bin\huddle.exe", r"C:\O'Neil Jr\huddle.exe");
        let cases = [
            (PowerShell, spaced, r"& 'C:\O''Neil Jr\huddle.exe' hook codex; exit 0"),
            (PowerShellCall, plain, r"'C:\bin\huddle.exe' hook codex; exit 0"),
            (BashOrPowerShell, plain, "C:/bin/huddle.exe hook codex; exit 0"),
            (BashOrPowerShell, spaced, r"& 'C:\O''Neil Jr\huddle.exe' hook codex; exit 0"),
            (CmdOrPowerShell, plain, "C:/bin/huddle.exe hook codex"),
            (CmdOrPowerShell, spaced, r#"cmd /C "C:\O'Neil Jr\huddle.exe" hook codex"#),
        ];
        for (shell, program, expected) in cases {
            assert_eq!(shell.command(program, "hook codex"), expected);
            assert_eq!(agent_of_hook(expected).as_deref(), Some("codex"), "{expected}");
        }
        assert!(agent_of_hook(&BashOrPowerShell.command(spaced, "hook claude listen")).is_some());
        assert_eq!(agent_of_hook("echo huddle hook claude"), None);
    }
}
