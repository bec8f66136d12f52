//! Public items of the first release that nothing here uses any more.

mod service;
mod store;
