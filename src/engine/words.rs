//! Enums whose values are fixed words, each spelt once.

/// Declares the enum, the method that gives a value's word, and optionally a constant with all values.
macro_rules! words {
    (
        $(#[$meta:meta])* pub enum $name:ident { $($(#[$doc:meta])* $value:ident = $word:literal,)+ }
        pub fn $method:ident; $($visibility:vis const $all:ident;)?
    ) => {
        $(#[$meta])*
        pub enum $name { $($(#[$doc])* $value,)+ }

        impl $name {
            pub fn $method(self) -> &'static str {
                match self { $(Self::$value => $word,)+ }
            }

            words!(@all [$($value)+] $($visibility $all)?);
        }
    };
    (@all [$($value:ident)+]) => {};
    (@all [$($value:ident)+] $visibility:vis $all:ident) => {
        $visibility const $all: [Self; [$(Self::$value),+].len()] = [$(Self::$value),+];
    };
}
pub(crate) use words;
