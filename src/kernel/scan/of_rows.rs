//! Reads nodes from the database, in memory that does not grow with their number.

use super::seat::{Item, Scanned, Visitor, decode};
use crate::engine::names::NodeName;
use crate::kernel::memory::{BATCH_WEIGHT, Pace};
use crate::kernel::{Error, Kernel, Result};
use crate::store::{NodeRow, Projection};

fn items(rows: Vec<NodeRow>) -> Result<Vec<Item>> {
    rows.into_iter().filter_map(Item::of_row).collect()
}

/// Each batch is fetched while the one before is being visited.
pub(super) async fn visit_after<T: Send + 'static>(
    kernel: &Kernel,
    mut visitor: Visitor<T>,
    after: &str,
) -> Result<Visitor<T>> {
    if visitor.is_done {
        return Ok(visitor);
    }
    let (surroundings, mut pace) = (visitor.surroundings.clone(), Pace::new());
    let fetch = async |after: &str, count| {
        let (mut connection, most) = (kernel.read().await?, (count, BATCH_WEIGHT));
        Ok::<_, Error>(
            connection
                .rows_after(after, most, &surroundings.projection)
                .await?,
        )
    };
    let mut rows = fetch(after, pace.count()).await?;
    while let Some(after) = rows.last().map(NodeRow::name).transpose()? {
        pace.took(rows.len());
        let (visited, next) =
            tokio::join!(visitor.visit(items(rows)?), fetch(&after, pace.count()));
        visitor = visited?;
        rows = if visitor.is_done { Vec::new() } else { next? };
    }
    Ok(visitor)
}

/// The rows of the first few names, of which there must be one.
pub(super) async fn next_rows(
    kernel: &Kernel,
    names: &[NodeName],
    projection: &Projection,
    pace: &mut Pace,
) -> Result<Vec<NodeRow>> {
    let mut connection = kernel.read().await?;
    let rows = connection
        .rows_named(pace.front(names), BATCH_WEIGHT, projection)
        .await?;
    pace.took(rows.len());
    Ok(rows)
}

pub(super) async fn visit_named<T: Send + 'static>(
    kernel: &Kernel,
    mut visitor: Visitor<T>,
    mut names: &[NodeName],
) -> Result<Visitor<T>> {
    let (surroundings, mut pace) = (visitor.surroundings.clone(), Pace::new());
    while !names.is_empty() && !visitor.is_done {
        let rows = next_rows(kernel, names, &surroundings.projection, &mut pace).await?;
        names = &names[rows.len()..];
        visitor = visitor.visit(items(rows)?).await?;
    }
    Ok(visitor)
}

/// Has `visit` see each node, whole and as it is stored, until it returns false. An unknown one is blank.
/// `names` must be sorted and distinct.
pub(crate) async fn named(
    kernel: &Kernel,
    mut names: &[NodeName],
    projection: &Projection,
    mut visit: impl FnMut(Scanned) -> Result<bool>,
) -> Result<()> {
    let (_turn, mut pace) = (kernel.memory.read().await, Pace::new());
    while !names.is_empty() {
        let rows = next_rows(kernel, names, projection, &mut pace).await?;
        names = &names[rows.len()..];
        for row in rows {
            if !visit(decode(&row, projection)?)? {
                return Ok(());
            }
            tokio::task::consume_budget().await;
        }
    }
    Ok(())
}
