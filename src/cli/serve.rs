//! `taskrig serve`.

use std::process::ExitCode;

use super::output::{Output, note};
use crate::app::App;
use crate::error::Result;
use crate::mcp::{Server, ServerOptions, http, stdio};
use crate::os;
use crate::text::one_line;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    server: ServerOptions,
    /// Serve streamable HTTP at /mcp instead of stdio: a port (on loopback) or HOST:PORT
    #[arg(long, env = "TASKRIG_HTTP", value_name = "ADDR")]
    http: Option<String>,
}

pub fn run(args: Args, app: App) -> Result<ExitCode> {
    os::leave_terminal();
    let server = Server::new(app, args.server);
    super::block_on(async |mut signals| {
        note(format!("taskrig: {}", one_line(&server.whereabouts())));
        server.log(&format!(
            "taskrig {} started. {}",
            env!("CARGO_PKG_VERSION"),
            server.whereabouts()
        ));
        let serving = async {
            match &args.http {
                Some(address) => http::serve(server.clone(), address).await,
                None => {
                    stdio::serve(server.clone()).await;
                    Ok(())
                }
            }
        };
        let ended = tokio::select! {
            biased;
            () = server.watch() => Ok(()),
            ended = serving => ended,
            _ = signals.next() => Ok(()),
        };
        server.shut_down().await;
        // Standard output is the protocol's, whatever `--json` says.
        Ok(ended.map_or_else(|error| Output { json: false }.fail(&error), |()| ExitCode::SUCCESS))
    })
}
