//! `taskrig serve`.

use std::process::ExitCode;

use rmcp::ServiceExt;

use crate::app::App;
use crate::error::{INTERNAL, Result};
use crate::mcp::{Server, ServerOptions};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    server: ServerOptions,
}

pub fn run(args: Args, app: App) -> Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|e| INTERNAL.error(e.to_string()))?;
    runtime.block_on(async {
        if let Ok(service) =
            Server::new(app, args.server).serve(rmcp::transport::io::stdio_pipes()).await
        {
            let _ = service.waiting().await;
        }
    });
    Ok(ExitCode::SUCCESS)
}
