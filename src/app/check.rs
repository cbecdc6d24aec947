//! Finds every fault in the project's task files, without running anything.

use std::collections::HashMap;
use std::sync::Arc;

use super::App;
use crate::error::{Error, Result};
use crate::pattern::Pattern;
use crate::plan::{DEPENDENCY_CYCLE, Planner};
use crate::tasks_json::{Catalog, Definition, Fault, Severity};

impl App {
    /// In the order of their files and lines.
    pub fn check(&self) -> Result<Vec<Fault>> {
        let catalog = self.catalog()?;
        if let (Some(missing), []) = (catalog.error(), &catalog.broken_files[..]) {
            return Err(missing);
        }
        let settings = catalog
            .scopes
            .iter()
            .filter_map(|scope| scope.settings.error().map(|error| (&scope.file, error)));
        let files =
            catalog.broken_files.iter().map(|(file, error)| (file, error)).chain(settings).map(
                |(file, error)| {
                    let file = error.field("file").and_then(|file| file.as_str()).unwrap_or(file);
                    let line = error.field("line").and_then(|line| line.as_u64()).unwrap_or(1);
                    Fault::error(file, line as usize, None, error)
                },
            );
        let (mut planner, mut verdicts) = (self.planner(&catalog), HashMap::new());
        let tasks = catalog
            .definitions
            .iter()
            .flat_map(|definition| faults_of(definition, &catalog, &mut planner, &mut verdicts));
        let of_gate = catalog.definitions.iter().filter_map(|task| {
            let error = self.fault_as_done_check(&catalog, task)?;
            Some(Fault::error(&task.scope.file, task.line, Some(&task.title), &error))
        });
        let mut faults: Vec<_> =
            files.chain(catalog.faults.iter().cloned()).chain(tasks).chain(of_gate).collect();
        faults.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        Ok(faults)
    }
}

/// `verdicts` remembers what is wrong with each pattern, since many tasks share a matcher.
fn faults_of(
    definition: &Arc<Definition>,
    catalog: &Catalog,
    planner: &mut Planner,
    verdicts: &mut HashMap<String, Option<String>>,
) -> Vec<Fault> {
    let mut errors: Vec<Error> =
        definition.tool.iter().filter_map(|tool| tool.clone().err()).collect();
    errors.extend(planner.own_fault(definition));
    errors.extend(
        definition
            .depends_on
            .iter()
            .filter_map(|reference| catalog.dependency(definition, reference).err()),
    );
    let of_graph = |error: &Error| error.code() == DEPENDENCY_CYCLE;
    errors.extend(planner.signature(definition).err().filter(of_graph));

    let (file, line, label) =
        (&definition.scope.file, definition.line, Some(definition.title.as_str()));
    let fault = |severity, message| Fault {
        file: file.clone(),
        line,
        label: label.map(str::to_owned),
        severity,
        message,
    };
    let mut faults: Vec<_> =
        errors.iter().map(|error| Fault::error(file, line, label, error)).collect();
    for regexp in definition.matchers.iter().flat_map(|matcher| matcher.regexps()) {
        let invalid = verdicts.entry(regexp.clone()).or_insert_with(|| Pattern::new(regexp).err());
        faults.extend(invalid.as_ref().map(|why| {
            fault(Severity::Error, format!("the pattern {regexp} is not valid: {why}"))
        }));
    }
    let mut warnings = definition.warnings.clone();
    warnings.extend(
        catalog.is_shadowed(definition).then(|| "a later task has the same label".to_owned()),
    );
    let undefined =
        definition.mcp.inputs.keys().filter(|id| !definition.scope.inputs.contains_key(*id));
    warnings.extend(
        undefined.map(|id| format!("`options.mcp.inputs` names '{id}', which is not an input")),
    );
    faults.extend(warnings.into_iter().map(|warning| fault(Severity::Warning, warning)));
    faults
}
