//! Streamable HTTP.

use super::Server;
use crate::error::{Result, USAGE};

/// Serves until it fails. The caller handles signals, and ends the runs afterwards.
pub async fn serve(_server: Server, _address: &str) -> Result<()> {
    Err(USAGE.error("HTTP is not built yet"))
}
