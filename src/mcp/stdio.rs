//! Standard input and output for rmcp. Tokio's versions send every read, write and flush through a
//! thread pool, which takes longer than most tool calls.

use std::io::{self, BufRead as _, Write as _};
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt as _};

const BUFFER_BYTES: usize = 64 << 10;

/// Reads on a thread of its own, which calls `on_end` when there is no more.
pub(super) fn input(on_end: impl FnOnce() + Send + 'static) -> impl AsyncRead {
    let (requests, mut feed) = tokio::io::duplex(BUFFER_BYTES);
    let runtime = tokio::runtime::Handle::current();
    std::thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        while let Ok(chunk @ [_, ..]) = stdin.fill_buf()
            && runtime.block_on(feed.write_all(chunk)).is_ok()
        {
            let length = chunk.len();
            stdin.consume(length);
        }
        on_end();
    });
    requests
}

/// Writes to standard output directly. Blocking is harmless: if the client is not reading, there is
/// nobody to serve.
pub(super) struct Output;

impl AsyncWrite for Output {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Poll::Ready(io::stdout().write(bytes))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(io::stdout().flush())
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(context)
    }
}
