//! Standard input and output for rmcp. Tokio's versions send every read, write and flush through a
//! thread pool, which takes longer than most tool calls.

use std::io::{self, BufRead as _, Write as _};
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt as _};

use crate::sys::json;

const BUFFER_BYTES: usize = 64 << 10;

/// Reads on a thread of its own, which calls `on_end` when there is no more.
pub(super) fn input(on_end: impl FnOnce() + Send + 'static) -> impl AsyncRead {
    let (requests, mut feed) = tokio::io::duplex(BUFFER_BYTES);
    let runtime = tokio::runtime::Handle::current();
    std::thread::spawn(move || {
        let (mut stdin, mut line) = (io::stdin().lock(), Vec::new());
        while let Ok(1..) = stdin.read_until(b'\n', &mut line) {
            json::replace_lone_surrogates(&mut line);
            if runtime.block_on(feed.write_all(&line)).is_err() {
                break;
            }
            line.clear();
        }
        on_end();
    });
    requests
}

/// Writes to standard output directly. Blocking is harmless: if the client is not reading, there is
/// nobody to serve. The function is told of each write, and whether it succeeded.
pub(super) struct Output<F>(pub F);

impl<F: Fn(&[u8], bool)> AsyncWrite for Output<F> {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
        (self.0)(bytes, written.is_ok());
        Poll::Ready(written.map(|()| bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(io::stdout().flush())
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(context)
    }
}
