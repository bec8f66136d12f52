//! holdfast, an external node classifier for Puppet and Salt.

pub mod formats;
pub mod tls;
