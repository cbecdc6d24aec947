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
    #[command(flatten)]
    http: http::Options,
}

pub fn run(args: Args, app: App) -> Result<ExitCode> {
    os::leave_terminal();
    os::share_one_heap();
    let server = Server::new(app, args.server);
    super::block_on(async |mut signals| {
        let tell = |line: &str| note(format!("taskrig: {}", one_line(line)));
        tell(&server.whereabouts());
        server.log(&format!(
            "taskrig {} started. {}",
            env!("CARGO_PKG_VERSION"),
            server.whereabouts()
        ));
        let serving = async {
            match args.http.address {
                Some(_) => http::serve(server.clone(), &args.http, tell).await,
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
