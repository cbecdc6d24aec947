//! `taskrig task board`: a column for each state.

use std::process::ExitCode;

use anstyle::Style;
use serde_json::{Map, json};
use unicode_width::UnicodeWidthStr;

use super::args::{List, Printer};
use super::render;
use crate::app::App;
use crate::app::work::Notes;
use crate::app::work::lists::{Listed, Paging};
use crate::cli::output::{self, BOLD, DIM, PLAIN, clip, paint};
use crate::error::Result;
use crate::tracker::State;
use crate::tracker::query::TaskFilter;
use crate::tracker::view::TaskView;

const CARDS: i64 = 10;
const NARROWEST: usize = 14;
const GAP: usize = 2;

type Line = (Style, String);

pub fn show(app: &App, filter: TaskFilter, flags: &List, printer: &Printer) -> Result<ExitCode> {
    let paging = Paging { limit: flags.limit.or(Some(CARDS)), ..flags.paging(printer) };
    let is_shown = |state: &&State| match filter.state {
        Some(only) => only == **state,
        None => filter.finished_too || **state != State::Cancelled,
    };
    let (mut columns, mut notes) = (Vec::new(), Notes::default());
    for state in State::ALL.iter().filter(is_shown) {
        // Each task is in one column: one that only waits for another stays under `open`.
        let not_state = (*state == State::Blocked).then_some(State::Open);
        let listed = app.find_tasks(
            &TaskFilter { state: Some(*state), not_state, ..filter.clone() },
            &paging,
        )?;
        columns.push((*state, listed.value));
        notes = listed.notes;
    }
    let json: Map<_, _> =
        columns.iter().map(|(state, tasks)| (state.to_string(), json!(tasks))).collect();
    printer.print(&json, &notes, || side_by_side(&columns, output::width().unwrap_or(120)))
}

/// A terminal too narrow for all the columns gets them in several bands.
fn side_by_side(columns: &[(State, Listed<TaskView>)], width: usize) -> String {
    let across = ((width + GAP) / (NARROWEST + GAP)).clamp(1, columns.len().max(1));
    let width = ((width + GAP) / across).saturating_sub(GAP).max(4);
    let mut text = String::new();
    for band in columns.chunks(across) {
        let band: Vec<_> = band.iter().map(|(state, tasks)| column(*state, tasks, width)).collect();
        for row in 0..band.iter().map(Vec::len).max().unwrap_or(0) {
            let mut line = String::new();
            for column in &band {
                let cell = column.get(row).filter(|(_, cell)| !cell.is_empty());
                let cell = cell.map(|(style, cell)| (*style, clip(cell, width)));
                let used = cell.as_ref().map_or(0, |(_, cell)| cell.width());
                line.extend(cell.map(|(style, cell)| paint(style, cell)));
                line += &" ".repeat((width + GAP).saturating_sub(used));
            }
            text += line.trim_end();
            text += "\n";
        }
    }
    text
}

fn column(state: State, tasks: &Listed<TaskView>, width: usize) -> Vec<Line> {
    let count = tasks.result.len() + tasks.omitted;
    let mut lines = vec![(BOLD, format!("{state} {count}")), (DIM, "─".repeat(width))];
    for task in &tasks.result {
        lines.push((
            render::priority_style(task.priority),
            format!("{} {}", task.id, task.priority),
        ));
        lines.push((PLAIN, task.title.clone()));
        lines.extend(task.claimed_by.clone().map(|holder| (DIM, holder)));
        lines.extend(task.blocked_by.first().map(|blocker| (DIM, format!("after {blocker}"))));
        lines.push((PLAIN, String::new()));
    }
    if tasks.omitted > 0 {
        lines.push((DIM, format!("{} more", tasks.omitted)));
    }
    lines
}
