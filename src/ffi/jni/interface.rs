//! What the binding asks of a library before it trusts it.
//!
//! The JVM finds a native method by its name alone, so a call with other arguments would corrupt
//! memory. The binding therefore compares its own declarations with the ones that `natives!` lists.

use super::natives;
use jni::objects::{JByteArray, JByteBuffer, JIntArray, JLongArray, JObject};

/// The native methods of each module.
const MODULES: &[fn() -> Vec<String>] = &[
    signatures,
    super::command::signatures,
    super::copy::signatures,
    super::file::signatures,
    super::store::signatures,
    super::stream::signatures,
    super::view::signatures,
    super::writer::signatures,
];

/// A type that crosses the boundary.
pub(super) trait JavaType {
    /// As Java source spells it. Every class but `ByteBuffer` counts as `Object`.
    const NAME: &'static str;
}

macro_rules! java_types {
    ($($type:ty => $name:literal,)*) => {$(
        impl JavaType for $type {
            const NAME: &'static str = $name;
        }
    )*};
}

java_types! {
    () => "void",
    bool => "boolean",
    i32 => "int",
    i64 => "long",
    JByteArray<'_> => "byte[]",
    JIntArray<'_> => "int[]",
    JLongArray<'_> => "long[]",
    JByteBuffer<'_> => "ByteBuffer",
    JObject<'_> => "Object",
}

// Bindings of other builds call these three, so they never change.
natives! {
    "version"
    fn version(env) -> JByteArray<'local> {
        Ok(env.byte_array_from_slice(crate::VERSION.as_bytes())?)
    }

    "commit"
    fn commit(env) -> JByteArray<'local> {
        Ok(env.byte_array_from_slice(env!("SPILLWAY_COMMIT").as_bytes())?)
    }

    "signatures"
    fn all_signatures(env) -> JByteArray<'local> {
        let lines: Vec<_> = MODULES.iter().flat_map(|module| module()).collect();
        Ok(env.byte_array_from_slice(lines.join("\n").as_bytes())?)
    }
}
