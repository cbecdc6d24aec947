//! Follows `dependsOn`.

use std::collections::HashMap;
use std::sync::Arc;

use super::DEPENDENCY_CYCLE;
use crate::error::{Result, TOO_LARGE};
use crate::tasks_json::{Catalog, Definition};

pub const MAX_STEPS: usize = 5000;

pub struct Node {
    pub definition: Arc<Definition>,
    pub depends_on: Vec<usize>,
}

/// `root` and all that it depends on, each once and after its own dependencies.
pub fn order(catalog: &Catalog, root: &Arc<Definition>) -> Result<Vec<Node>> {
    order_until(catalog, root, |_| false)
}

/// The same, without the dependencies of the tasks that are `known`.
pub fn order_until(
    catalog: &Catalog,
    root: &Arc<Definition>,
    known: impl Fn(&Definition) -> bool,
) -> Result<Vec<Node>> {
    let mut done: Vec<Node> = Vec::new();
    // `None` while a task is on the path from the root.
    let mut places = HashMap::from([(key(root), None)]);
    let mut path = vec![Node { definition: root.clone(), depends_on: Vec::new() }];
    while let Some(mut node) = path.pop() {
        let definition = node.definition.clone();
        let Some(reference) =
            definition.depends_on.get(node.depends_on.len()).filter(|_| !known(&definition))
        else {
            places.insert(key(&definition), Some(done.len()));
            path.last_mut().into_iter().for_each(|parent| parent.depends_on.push(done.len()));
            done.push(node);
            continue;
        };
        let next =
            catalog.dependency(&definition, reference).map_err(|e| e.at(definition.place()))?;
        match places.get(&key(&next)) {
            Some(&Some(place)) => {
                node.depends_on.push(place);
                path.push(node);
            }
            Some(None) => {
                let around = path.iter().chain([&node]).map(|node| &node.definition);
                let cycle = around.skip_while(|other| key(other) != key(&next)).chain([&next]);
                let cycle: Vec<_> = cycle.map(|definition| definition.label.as_str()).collect();
                let error =
                    DEPENDENCY_CYCLE.error(format!("it depends on itself: {}", cycle.join(" -> ")));
                return Err(error.at(next.place()).hint("Take one of these out of `dependsOn`."));
            }
            None if places.len() == MAX_STEPS => {
                return Err(TOO_LARGE
                    .error(format!("it needs more than {MAX_STEPS} tasks"))
                    .at(root.place()));
            }
            None => {
                places.insert(key(&next), None);
                path.extend([node, Node { definition: next, depends_on: Vec::new() }]);
            }
        }
    }
    Ok(done)
}

/// A detected task is made anew each time it is named, so its address would not do.
pub fn key(definition: &Definition) -> u64 {
    let seed =
        Arc::as_ptr(&definition.scope) as u64 ^ (definition.position as u64).rotate_right(20);
    xxhash_rust::xxh3::xxh3_64_with_seed(definition.label.as_bytes(), seed)
}
