//! Serves one client on standard input and output.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use rmcp::ServiceExt;
use tokio::io::{AsyncRead, ReadBuf};
use tokio_util::sync::CancellationToken;

use super::Server;

/// For calls that were in flight when the client closed our input.
const LAST_CALLS: Duration = Duration::from_millis(300);

/// Returns when the client has gone.
pub async fn serve(server: Server) {
    let (input, output) = rmcp::transport::io::stdio_pipes();
    let closed = CancellationToken::new();
    // A client that leaves before its first request is no failure of ours.
    let Ok(service) =
        server.clone().serve((Watched { input, closed: closed.clone() }, output)).await
    else {
        return;
    };
    let mut finished = std::pin::pin!(service.waiting());
    tokio::select! {
        _ = &mut finished => return,
        () = closed.cancelled() => {}
    }
    // The library would give them five seconds, and clients kill us after two.
    if tokio::time::timeout(LAST_CALLS, &mut finished).await.is_err() {
        server.shut_down().await;
        let _ = tokio::time::timeout(LAST_CALLS, finished).await;
    }
}

/// Tells of the end of `input` the moment it is read.
struct Watched<R> {
    input: R,
    closed: CancellationToken,
}

impl<R: AsyncRead + Unpin> AsyncRead for Watched<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        let result = ready!(Pin::new(&mut self.input).poll_read(context, buffer));
        if room > 0 && buffer.remaining() == room {
            self.closed.cancel();
        }
        Poll::Ready(result)
    }
}
