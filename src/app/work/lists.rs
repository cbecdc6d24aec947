//! The operations that read tasks: lists over both stores, the brief, one task, its tree.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Noted;
use crate::app::App;
use crate::error::Result;
use crate::store::{Db, RecordId, Scope, Span};
use crate::text::non_blank;
use crate::tracker::names::Ref;
use crate::tracker::query::*;
use crate::tracker::task::is_default;
use crate::tracker::view::{MyTask, TaskDetails, TaskView};
use crate::tracker::words::Scopes;
use crate::tracker::{Name, Namespace, Relation, State, Task, input, links};

/// The filters that `task_list` and `task_next` share.
#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct Wanted {
    #[schemars(with = "Option<State>")]
    pub state: Option<String>,
    pub label: Option<String>,
    pub parent: Option<Ref>,
    pub category: Option<String>,
}

impl Wanted {
    pub fn checked(self) -> Result<TaskFilter> {
        // Some models fill in every argument, and leave blank those that they don't mean.
        let parent = self.parent.as_ref().and_then(Ref::if_given).map(Ref::task).transpose()?;
        Ok(TaskFilter {
            state: State::parse_if(&non_blank(self.state))?,
            labels: input::labels(non_blank(self.label).as_slice())?,
            category: input::CATEGORY.optional(self.category)?,
            linked: parent
                .map(|name| (Linked::TargetsOf(Relation::ParentOf), name))
                .into_iter()
                .collect(),
            ..TaskFilter::default()
        })
    }
}

/// Which stores a list draws on, and which stretch of it is wanted.
#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct Paging {
    #[schemars(with = "Option<Scopes>")]
    pub scope: Option<String>,
    pub limit: Option<i64>,
    pub after: Option<Ref>,
}

impl Paging {
    pub fn scopes(&self) -> Result<Scopes> {
        Scopes::parse_if(&self.scope).map(Option::unwrap_or_default)
    }

    pub(super) fn after(&self) -> Option<&Ref> {
        self.after.as_ref().and_then(Ref::if_given)
    }

    pub(super) fn page(&self, after: Option<Place>) -> Result<Page> {
        Ok(Page { after, limit: input::limit(self.limit)?.unwrap_or(usize::MAX), counted: true })
    }
}

#[derive(Debug, Serialize)]
pub struct Listed<T> {
    pub result: Vec<T>,
    pub omitted: usize,
}

/// One store's share of a list.
pub(super) struct Share<T> {
    rows: Vec<(Place, T)>,
    total: usize,
}

impl<T> Share<T> {
    pub fn load(db: &Db, hits: Hits, view: impl Fn(&Db, RecordId) -> Result<T>) -> Result<Self> {
        let rows = hits.first.into_iter().map(|(place, id)| Ok((place, view(db, id)?)));
        Ok(Self { rows: rows.collect::<Result<_>>()?, total: hits.total })
    }

    pub fn merge(shares: Vec<Self>, limit: usize) -> Listed<T> {
        let total: usize = shares.iter().map(|share| share.total).sum();
        let mut rows: Vec<_> = shares.into_iter().flat_map(|share| share.rows).collect();
        rows.sort_by_key(|(place, _)| Reverse(*place));
        let result: Vec<_> = rows.into_iter().take(limit).map(|(_, row)| row).collect();
        Listed { omitted: total - result.len(), result }
    }
}

#[derive(Debug, Serialize)]
pub struct Brief {
    pub actor: String,
    pub mine: Vec<MyTask>,
    pub ready: Vec<TaskView>,
    pub stale: Vec<TaskView>,
    pub labels: Vec<LabelCount>,
    #[serde(skip_serializing_if = "is_default")]
    pub mine_omitted: usize,
    #[serde(skip_serializing_if = "is_default")]
    pub stale_omitted: usize,
    #[serde(skip_serializing_if = "is_default")]
    pub labels_omitted: usize,
}

impl App {
    pub fn find_tasks(
        &self,
        filter: &TaskFilter,
        paging: &Paging,
    ) -> Result<Noted<Listed<TaskView>>> {
        self.list(filter, paging, TaskView::at)
    }

    pub fn my_tasks(&self, paging: &Paging) -> Result<Noted<Listed<MyTask>>> {
        self.list(&mine(), paging, MyTask::at)
    }

    fn list<T>(
        &self,
        filter: &TaskFilter,
        paging: &Paging,
        view: impl Fn(&Db, RecordId) -> Result<T>,
    ) -> Result<Noted<Listed<T>>> {
        input::SEARCH.optional(filter.text.clone())?;
        let mut scopes = paging.scopes()?;
        for (_, name) in &filter.linked {
            links::same_scope(filter.linked[0].1.scope, name.scope)?;
            scopes = if name.scope == Scope::Local { Scopes::Local } else { Scopes::Global };
            if !self.has_store(name.scope)? {
                return Err(name.not_found());
            }
        }
        let place = |name: Name| self.read(name.scope, |db| filter.order.place(db, name));
        let after = paging.after().map(|after| place(after.task()?)).transpose()?;
        let page = paging.page(after.map(|after| after.value))?;
        let shares = self.read_each(scopes, |db| Share::load(db, filter.run(db, page)?, &view))?;
        Ok(shares.map(|shares| Share::merge(shares, page.limit)))
    }

    pub fn brief(&self, scope: &Option<String>) -> Result<Noted<Brief>> {
        const READY: usize = 5;
        const CLAIMS: usize = 20;
        const LABELS: usize = 60;
        let ready = TaskFilter { ready: Some(true), ..TaskFilter::default() };
        let order = Order::OldestClaim;
        let stale = TaskFilter { stale: Some(STALE_AFTER), order, ..TaskFilter::default() };
        let claims = Page::first(CLAIMS).counted();
        let parts = self.read_each(Scopes::parse_if(scope)?.unwrap_or_default(), |db| {
            Ok((
                Share::load(db, mine().run(db, claims)?, MyTask::at)?,
                Share::load(db, ready.run(db, Page::first(READY))?, TaskView::at)?,
                Share::load(db, stale.run(db, claims)?, TaskView::at)?,
                if db.scope == Scope::Local { labels(db)? } else { Vec::new() },
            ))
        })?;
        Ok(parts.map(|parts| {
            let (mine, ready, stale, labels): (_, _, _, Vec<_>) = parts.into_iter().collect();
            let (mine, stale) = (Share::merge(mine, CLAIMS), Share::merge(stale, CLAIMS));
            let mut labels: Vec<_> = labels.into_iter().flatten().collect();
            let labels_omitted = labels.len().saturating_sub(LABELS);
            labels.truncate(LABELS);
            Brief {
                actor: self.work.actor().to_owned(),
                mine: mine.result,
                ready: Share::merge(ready, READY).result,
                stale: stale.result,
                labels,
                mine_omitted: mine.omitted,
                stale_omitted: stale.omitted,
                labels_omitted,
            }
        }))
    }

    pub fn show_task(&self, task: &Ref, since: Option<&str>) -> Result<Noted<TaskDetails>> {
        let (name, since) = (task.task()?, since.map(Span::parse).transpose()?);
        self.read(name.scope, |db| {
            let task = Task::named(db, name)?;
            Ok(TaskDetails {
                extra: crate::sync::extra_as_json(&task.extra),
                ..TaskDetails::of(db, task, since)?
            })
        })
    }

    /// The tasks and facts that exist among those that the texts of `own` name.
    pub fn referenced<'a>(
        &self,
        own: Name,
        texts: impl Iterator<Item = &'a String>,
    ) -> Result<Vec<Name>> {
        let mut mentioned: BTreeSet<_> = texts.flat_map(|text| Name::all_in(text)).collect();
        mentioned.remove(&own);
        let found = self.read_each(Scopes::All, |db| {
            let mut found = Vec::new();
            for name in mentioned.iter().filter(|name| name.scope == db.scope) {
                let table = if name.namespace == Namespace::Task { "tasks" } else { "facts" };
                if db.any(&format!("SELECT 1 FROM {table} WHERE id = ?"), [name.holder(db)?])? {
                    found.push(*name);
                }
            }
            Ok(found)
        })?;
        Ok(found.value.concat())
    }

    /// The task and all below it with their depths, each parent before its children.
    pub fn task_tree(&self, root: &Ref) -> Result<Noted<Vec<(usize, TaskView)>>> {
        let name = root.task()?;
        self.read(name.scope, |db| {
            let root = Task::named(db, name)?;
            let all = std::iter::once((0, root.id)).chain(links::descendants(db, &root)?);
            all.map(|(depth, id)| Ok((depth, TaskView::at(db, id)?))).collect()
        })
    }

    pub fn labels(&self, scope: Scope) -> Result<Noted<Vec<LabelCount>>> {
        self.read(scope, labels)
    }

    pub fn claims(&self, scopes: Scopes) -> Result<Noted<Vec<ClaimCount>>> {
        Ok(self.read_each(scopes, claims)?.map(|all| all.into_iter().flatten().collect()))
    }
}

fn mine() -> TaskFilter {
    TaskFilter { mine: true, order: Order::LatestClaim, ..TaskFilter::default() }
}
