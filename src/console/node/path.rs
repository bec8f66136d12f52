//! The path of a run that restarted, drawn with a lane for each environment.

use askama::Template;
use askama::filters::HtmlSafe;
use indexmap::IndexSet;

use crate::console::parts::Env;
use crate::engine::runs::Run;
use crate::wording::runs;

const LANE_HEIGHT: usize = 40;
const TURN_WIDTH: usize = 80;
const MARGIN: usize = 20;

#[derive(Template)]
#[template(path = "run_path.html", config = "src/console/askama.toml")]
pub struct Path {
    words: String,
    /// Each with its height.
    lanes: Vec<(Env, usize)>,
    /// Each with its colour.
    stops: Vec<(usize, usize, String)>,
    width: usize,
    height: usize,
}

impl HtmlSafe for Path {}

impl Path {
    pub fn of(run: &Run) -> Option<Self> {
        let lanes = IndexSet::<_>::from_iter(&run.path);
        let y = |lane: usize| lane * LANE_HEIGHT + LANE_HEIGHT / 2;
        let stop = |(turn, name)| {
            Some((
                MARGIN + turn * TURN_WIDTH,
                y(lanes.get_index_of(&name)?),
                Env::named(name).colour,
            ))
        };
        (run.path.len() > 1).then(|| Self {
            words: runs::path(run),
            lanes: lanes
                .iter()
                .enumerate()
                .map(|(lane, name)| (Env::named(name), y(lane)))
                .collect(),
            stops: run.path.iter().enumerate().filter_map(stop).collect(),
            width: 2 * MARGIN + (run.path.len() - 1) * TURN_WIDTH,
            height: lanes.len() * LANE_HEIGHT,
        })
    }
}
