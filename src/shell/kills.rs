//! The processes that a command would end, where they may be another session's.

use super::arguments::Arguments;
use super::walk::Walker;
use super::{Kill, Word};

impl Walker {
    /// Follows a program that finds or ends processes, and says whether it is one.
    pub fn follow_process_tool(&mut self, program: &str, words: &[Word]) -> bool {
        let arguments = Arguments::parse(words, "-s -n");
        let ports = || words.iter().flatten().flat_map(|word| ports_in(word)).map(Kill::Port);
        match program {
            "fuser" if arguments.has("-k --kill") => self.script.kills.extend(ports()),
            "kill-port" => self.script.kills.extend(ports()),
            "lsof" | "fuser" | "ss" | "netstat" => self.processes_found.extend(ports()),
            "pgrep" | "pidof" | "ps" => self.processes_found.push(Kill::ByName),
            "pkill" | "killall" | "kill" if arguments.has("-0 -l") => {}
            // A process's children are its own.
            "pkill" if arguments.has("-P --parent -F --pidfile") => {}
            "pkill" | "killall" => self.script.kills.push(Kill::ByName),
            // Ids that only running the command would give come from what it has looked up.
            "kill" if words.contains(&None) => self.script.kills.append(&mut self.processes_found),
            "kill" => {}
            _ => return false,
        }
        true
    }
}

/// Reads `4310`, `4310/tcp`, `-ti:4310` and `tcp:4310,4311`.
fn ports_in(word: &str) -> impl Iterator<Item = u16> {
    let list = word.rsplit(':').next().unwrap_or(word);
    list.split(',').filter_map(|port| port.split('/').next()?.parse().ok())
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use crate::shell::testing::check;

    #[test]
    fn a_kill_is_known_by_how_its_processes_were_found() {
        check(&[
            ("fuser -k 4310/tcp", "kill Port(4310)"),
            ("fuser -k -n tcp 4310", "kill Port(4310)"),
            ("lsof -ti:4310,4311 | xargs kill -9", "kill Port(4310); kill Port(4311)"),
            ("kill $(lsof -t -i tcp:4310)", "kill Port(4310)"),
            ("pid=$(lsof -ti :4310); kill $pid", "kill Port(4310)"),
            ("npx kill-port 4310", "kill Port(4310); opaque"),
            ("pkill -f vite", "kill ByName"),
            ("ps ax | grep vite | cut -c1-7 | xargs kill", "kill ByName"),
            ("lsof -i :4310; fuser 4310/tcp; kill 77; pkill -0 vite", ""),
            ("kill $!", ""),
        ]);
    }
}
