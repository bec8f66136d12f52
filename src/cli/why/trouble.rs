//! What is wrong with a node's runs. It opens the explanation.

use crate::cli::output::{list, say, time};
use crate::cli::runs;
use crate::client::Client;
use crate::engine::runs::RunWarning;
use crate::wire::nodes::Explanation;
use crate::wording::runs::turns;
use crate::wording::why;

const MOST_PATHS: usize = 5;

pub async fn print(client: &Client, explanation: &Explanation) -> anyhow::Result<()> {
    let (node, now) = (&explanation.node.summary, explanation.now);
    let warnings = Vec::from_iter(node.warnings.iter().filter(|it| why::is_about_runs(it)));
    if warnings.is_empty() {
        return Ok(());
    }
    let runs = runs::fetch(client, &node.name).await?;
    for warning in warnings {
        say!("Warning: {}", warning.message)?;
        let details = if warning.kind == RunWarning::Failing.as_str() {
            let failed = runs.iter().find(|run| run.outcome.is_failure());
            Vec::from_iter(failed.and_then(|run| Some((run.at, run.error.clone()?))))
        } else if warning.kind == RunWarning::Flipping.as_str() {
            let flips = runs.iter().filter(|run| run.needless && run.path.len() > 1);
            flips
                .take(MOST_PATHS)
                .map(|run| (run.at, turns(run)))
                .collect()
        } else {
            Vec::new()
        };
        let row = |(at, detail)| vec![time::relative(at, now), detail];
        list::table("  ", details.into_iter().map(row))?;
    }
    say!("`holdfast runs {}` lists its runs.", node.name)?;
    Ok(say!()?)
}
