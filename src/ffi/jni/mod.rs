//! The native methods of `io.spillway.Native`.
//!
//! Only Java's own threads ever run this code: the binding lends the store its threads. Text
//! crosses as UTF-8 bytes, because JNI's own strings mangle characters such as emoji.

mod buffers;
mod command;
mod copy;
mod file;
mod interface;
mod objects;
mod store;
mod stream;
mod upcalls;
mod view;
mod writer;

use crate::error::{Error, ErrorKind, error};
use jni::errors::ThrowRuntimeExAndDefault;
use jni::objects::JLongArray;
use jni::{Env, EnvUnowned};

/// An error of the store's, or of JNI's.
struct Failure(Error);

type Result<T> = std::result::Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<jni::errors::Error> for Failure {
    fn from(cause: jni::errors::Error) -> Self {
        Self(error!(ErrorKind::Internal, "a JNI call failed: {cause}"))
    }
}

/// The one way into the library from Java. Errors and panics leave it as Java exceptions.
fn enter<'local, T: Default>(
    mut env: EnvUnowned<'local>,
    call: impl FnOnce(&mut Env<'local>) -> Result<T>,
) -> T {
    env.with_env(|env| match super::without_panic(|| call(env)) {
        Ok(value) => Ok(value),
        // An exception that is pending, such as OutOfMemoryError, is the better report.
        Err(_) if env.exception_check() => Ok(T::default()),
        Err(Failure(error)) => upcalls::throw(env, &error).map(|()| T::default()),
    })
    .resolve::<ThrowRuntimeExAndDefault>()
}

/// Defines a module's static native methods, each inside [`enter`], and lists them for [`interface`].
macro_rules! natives {
    ($(
        $symbol:literal
        fn $name:ident($env:tt $(, $argument:ident: $type:ty)* $(,)?) -> $result:ty $body:block
    )*) => {
        $(
            #[unsafe(export_name = concat!("Java_io_spillway_Native_", $symbol))]
            extern "system" fn $name<'local>(
                env: jni::EnvUnowned<'local>,
                _class: jni::objects::JClass<'local>,
                $($argument: $type),*
            ) -> $result {
                super::enter(env, |$env| $body)
            }
        )*

        // The types name the lifetime.
        #[allow(clippy::extra_unused_lifetimes)]
        pub(super) fn signatures<'local>() -> Vec<String> {
            use super::interface::JavaType;
            vec![$({
                let arguments: &[&str] = &[$(<$type>::NAME),*];
                format!("{} {}({})", <$result>::NAME, $symbol, arguments.join(", "))
            }),*]
        }
    };
}
use natives;

/// A count or an index from Java, which has no unsigned numbers.
fn unsigned<T: TryFrom<i64>>(what: &str, value: impl Into<i64>) -> Result<T> {
    let value = value.into();
    let refused = |_| error!(ErrorKind::InvalidArgument, "{what} cannot be {value}").into();
    T::try_from(value).map_err(refused)
}

fn long_array<'local>(env: &mut Env<'local>, values: &[u64]) -> Result<JLongArray<'local>> {
    let array = JLongArray::new(env, values.len())?;
    array.set_region(env, 0, bytemuck::cast_slice(values))?;
    Ok(array)
}

#[test]
fn a_panic_becomes_a_failure_for_java_to_throw() {
    let result: Result<()> = super::without_panic(|| panic!("a bug"));
    let Err(Failure(error)) = result else { unreachable!() };
    assert_eq!(
        (error.kind(), &*error.to_string()),
        (ErrorKind::Internal, "Spillway panicked: a bug")
    );
}
