//! The arguments of the tracker's tools. A doc comment on a field costs bytes of `tools/list`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::app::work::lists::{Paging, Wanted};
use crate::app::work::tasks::{NewTask, Session};
use crate::tracker::Relation;
use crate::tracker::names::Ref;
use crate::tracker::words::Scopes;

/// Declares argument structs with public fields.
macro_rules! arguments {
    ($($name:ident { $($(#[$meta:meta])* $field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Deserialize, JsonSchema)]
        pub struct $name { $($(#[$meta])* pub $field: $type),* }
    )*};
}

arguments! {
    Brief { #[schemars(with = "Option<Scopes>")] scope: Option<String> }
    Part { part: Option<String>, offset: Option<usize> }
    Named { r#ref: Ref }
    One { r#ref: Ref, session_id: Session }
    Many { refs: Vec<Ref>, session_id: Session }

    TaskShow { r#ref: Ref, since: Option<String>, #[serde(flatten)] part: Part }
    TaskList { #[serde(flatten)] wanted: Wanted, ready: Option<bool>, #[serde(flatten)] paging: Paging }
    TaskSearch {
        text: String,
        #[serde(flatten)] paging: Paging,
        #[serde(default)] include_all: bool,
        #[serde(default)] include_comments: bool,
    }
    TaskAdd { #[serde(flatten)] task: NewTask, #[serde(default)] is_global: bool, session_id: Session }
    TaskNext { #[serde(flatten)] wanted: Wanted, #[schemars(with = "Option<Scopes>")] scope: Option<String>, session_id: Session }
    Claim { r#ref: Ref, #[serde(default)] force: bool, session_id: Session }
    Comment { r#ref: Ref, text: String, session_id: Session }
    Block { r#ref: Ref, comment: String, session_id: Session }
    Label { refs: Vec<Ref>, label: String, session_id: Session }
    Assign { refs: Vec<Ref>, target: String, session_id: Session }
    Link {
        source_ref: Ref,
        target_ref: Ref,
        #[schemars(with = "Relation")] relation: String,
        session_id: Session,
    }

    FactShow { r#ref: Ref, #[serde(flatten)] part: Part }
    FactSearch {
        text: String,
        #[serde(flatten)] paging: Paging,
        #[serde(default)] include_retracted: bool,
        #[serde(default)] include_proof: bool,
        verified_by: Option<String>,
    }
    FactAdd { claim: String, proof: Option<String>, #[serde(default)] is_global: bool, session_id: Session }
    FactVerify { r#ref: Ref, proof: String, session_id: Session }
    FactRevise { r#ref: Ref, new_claim: String, session_id: Session }
    FactRetract { r#ref: Ref, reason: Option<String>, session_id: Session }
    FactUnverify { r#ref: Ref, note: Option<String>, session_id: Session }
}

/// Twenty rows unless more are asked for, and never more than could fit a result.
pub fn bounded(paging: Paging) -> Paging {
    Paging { limit: Some(paging.limit.unwrap_or(20).min(60)), ..paging }
}
