//! The Puppet module's Ruby files, which the binary carries so that a compiler needs nothing else.

/// Each does all that those before it do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Watch,
    Enc,
    Terminus,
}

pub struct Plugin {
    /// Below the module's `lib`.
    pub path: &'static str,
    pub text: &'static str,
    pub needed_from: Mode,
}

macro_rules! plugin {
    ($path:literal, $mode:ident) => {
        Plugin {
            path: $path,
            text: include_str!(concat!("../../../deploy/puppet/holdfast/lib/", $path)),
            needed_from: Mode::$mode,
        }
    };
}

pub const ALL: [Plugin; 13] = [
    plugin!("puppet_x/holdfast/http.rb", Watch),
    plugin!("puppet_x/holdfast/java_client.rb", Watch),
    plugin!("puppet_x/holdfast/outbox.rb", Watch),
    plugin!("puppet_x/holdfast/replicas.rb", Watch),
    plugin!("puppet_x/holdfast/report.rb", Watch),
    plugin!("puppet_x/holdfast/run_result.rb", Watch),
    plugin!("puppet_x/holdfast/settings.rb", Watch),
    plugin!("puppet/reports/holdfast.rb", Watch),
    plugin!("puppet/functions/holdfast_data.rb", Enc),
    plugin!("puppet_x/holdfast/classifier.rb", Terminus),
    plugin!("puppet_x/holdfast/last_answers.rb", Terminus),
    plugin!("puppet_x/holdfast/parsed_answers.rb", Terminus),
    plugin!("puppet/indirector/node/holdfast.rb", Terminus),
];

impl Plugin {
    /// Whether Puppet looks for it in its `libdir`, where no environment's `modulepath` can hide it.
    pub fn is_entry(&self) -> bool {
        self.path.ends_with("/holdfast.rb")
    }
}
