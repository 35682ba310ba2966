//! Gets the text out of a PDF. The parser can panic, loop or use up memory on a bad file, so it
//! runs in a process of its own.

use std::io::{Read as _, Write as _};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::sys::files;
use crate::text;

/// The hidden command that runs [`extract`].
pub const COMMAND: &str = "pdf-text";
const DEADLINE: Duration = Duration::from_secs(15);

/// The text, up to a little over `max` bytes, or why there is none.
pub(super) fn text_of(pdf: &[u8], max: usize) -> Result<String, &'static str> {
    let mut command =
        Command::new(std::env::current_exe().map_err(|_| "Huddle's binary has moved")?);
    command.arg(COMMAND).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(|_| "its reader could not be started")?;
    let (stdin, stdout) = (child.stdin.take(), child.stdout.take());
    let (send, receive) = mpsc::channel();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(pdf)));
        scope.spawn(move || {
            send.send(stdout.and_then(|stdout| files::read_up_to(stdout, max).ok()))
        });
        let output = receive.recv_timeout(DEADLINE);
        // Ending the child also ends both threads, by closing their pipes.
        drop(child.kill());
        output
    });
    drop(child.wait());
    let text = text::decode(&output.map_err(|_| "reading it took too long")?.unwrap_or_default());
    if text.trim().is_empty() { Err("it is damaged, encrypted or only pictures") } else { Ok(text) }
}

/// The child's side: the text of the PDF on standard input, with each page's number before it.
pub fn extract() -> Result<String> {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, setrlimit};
        // Where the system refuses a limit, the deadline still holds.
        let _best_effort =
            setrlimit(Resource::As, Rlimit { current: Some(2 << 30), maximum: Some(2 << 30) });
    }
    let mut pdf = Vec::new();
    std::io::stdin().read_to_end(&mut pdf)?;
    let pages = pdf_extract::extract_text_from_mem_by_pages(&pdf)
        .map_err(|error| Error::new(error.to_string()))?;
    let pages = pages.iter().zip(1..).filter(|(page, _)| !page.trim().is_empty());
    Ok(pages
        .map(|(page, number)| format!("[page {number}]\n{}\n", page.trim()))
        .collect::<Vec<_>>()
        .concat())
}
