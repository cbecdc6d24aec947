//! Streamable HTTP at `/mcp`, for a client that cannot start us itself. All its clients share one
//! [`Server`], and so one actor and one set of runs.

mod admission;
mod token;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::response::IntoResponse;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;

use super::Server;
use crate::error::{IO, Result, USAGE};
use admission::Admission;
use token::Token;

const PATH: &str = "/mcp";
/// As over stdio.
const MAX_REQUEST_BYTES: usize = 16 << 20;
/// Not every client starts a new session when its old one is gone, and editors idle for hours.
const IDLE_SESSION: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone, Debug, Default, clap::Args)]
#[group(skip)]
pub struct Options {
    /// Serve streamable HTTP at /mcp instead of stdio: a port (on loopback) or HOST:PORT
    #[arg(long = "http", env = "TASKRIG_HTTP", value_name = "ADDR")]
    pub address: Option<String>,
    /// Names by which HTTP clients may address this machine, beside localhost and the one in ADDR
    #[arg(long, env = "TASKRIG_ALLOW_HOST", value_name = "NAME", value_delimiter = ',')]
    pub allow_host: Vec<String>,
    /// Where the HTTP token is kept, unless TASKRIG_TOKEN gives it [default: in your data folder]
    #[arg(long, env = "TASKRIG_TOKEN_FILE", value_name = "PATH")]
    pub token_file: Option<PathBuf>,
}

/// Serves until it fails. The caller handles signals, and ends the runs afterwards. `tell` gets
/// what the person who started us needs to know, a line at a time.
pub async fn serve(server: Server, options: &Options, tell: impl Fn(&str)) -> Result<()> {
    let address = options.address.as_deref().unwrap_or_default();
    let (host, port) = host_and_port(address)?;
    let cannot = |cause| IO.error(format!("Cannot listen on {address}: {cause}"));
    let listener = TcpListener::bind((host.as_str(), port)).await.map_err(cannot)?;
    let local = listener.local_addr().map_err(cannot)?;
    let project = server.offer().app.project.clone();
    let token = Token::obtain(options.token_file.as_deref(), project.as_ref())?;

    tell(&format!("Clients must send \"Authorization: Bearer TOKEN\". {}", token.whereabouts()));
    tell(
        "All clients of this server act as one actor. Start a server for each agent that claims tasks.",
    );
    if !local.ip().is_loopback() {
        tell(
            "Other machines can reach this address, and the token crosses the network unencrypted.",
        );
    }
    tell(&format!("Listening on http://{local}{PATH}"));
    server.log(&format!("listening on {local}"));

    let names = options.allow_host.iter().chain([&host]);
    let admission = Admission::new(token, names, local);
    axum::serve(listener, router(server, admission)).await.map_err(cannot)
}

fn router(server: Server, admission: Admission) -> Router {
    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = Some(IDLE_SESSION);
    // `Admission` checks the host before the token, and also knows addresses that are not loopback.
    let mut config = StreamableHttpServerConfig::default().disable_allowed_hosts();
    config.max_request_body_bytes = MAX_REQUEST_BYTES;
    let service =
        StreamableHttpService::new(move || Ok(server.clone()), Arc::new(sessions), config);
    let admission = Arc::new(admission);
    let answer = async move |request: Request| match admission.refusal(request.headers()) {
        Some(refusal) => refusal,
        None => service.handle(request).await.into_response(),
    };
    let answer = axum::routing::any(answer);
    Router::new().route(PATH, answer.clone()).route(&format!("{PATH}/"), answer)
}

fn host_and_port(address: &str) -> Result<(String, u16)> {
    if let Ok(exact) = address.parse::<SocketAddr>() {
        return Ok((exact.ip().to_string(), exact.port()));
    }
    match address.rsplit_once(':').unwrap_or(("", address)) {
        (host, port) if !host.contains([':', '/']) => port.parse().ok().map(|port| {
            (if host.is_empty() { Ipv4Addr::LOCALHOST.to_string() } else { host.to_owned() }, port)
        }),
        _ => None,
    }
    .ok_or_else(|| {
        USAGE
            .error(format!("--http takes a port or HOST:PORT, not '{address}'"))
            .hint("8765 is reachable from this machine only, and 0.0.0.0:8765 from others too.")
    })
}
