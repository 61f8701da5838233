//! Calls from the library into Java. Each goes through a static method of `io.spillway.Native`.

use crate::error::Error;
use crate::ffi::logging;
use jni::objects::{JClass, JObject, JStaticMethodID, JThrowable, JValue, JValueOwned};
use jni::refs::{Global, Weak};
use jni::signature::{Primitive, ReturnType};
use jni::{Env, JavaVM, errors, jni_sig, jni_str, sys};
use std::ffi::c_void;
use std::sync::{Arc, OnceLock};

const VOID: ReturnType = ReturnType::Primitive(Primitive::Void);

struct Methods {
    /// Also pins the class loader, and so this library: threads that used it outlive any loader.
    class: Global<JClass<'static>>,
    new_exception: JStaticMethodID,
    log: JStaticMethodID,
    run_callback: JStaticMethodID,
    take_page: JStaticMethodID,
    refuse_page: JStaticMethodID,
    give_back_pages: JStaticMethodID,
}

static METHODS: OnceLock<Methods> = OnceLock::new();

#[unsafe(no_mangle)]
extern "system" fn JNI_OnLoad(vm: *mut sys::JavaVM, _: *mut c_void) -> sys::jint {
    let load = || {
        // SAFETY: the JVM passes a pointer to itself.
        let vm = unsafe { JavaVM::from_raw(vm) };
        let methods = vm.with_local_frame(4, look_up_methods)?;
        METHODS.get_or_init(|| methods);
        logging::set_sink(Some(Arc::new(log)));
        Ok(())
    };
    let loaded: super::Result<()> = crate::ffi::without_panic(load);
    if loaded.is_ok() { sys::JNI_VERSION_1_8 } else { sys::JNI_ERR }
}

fn look_up_methods(env: &mut Env<'_>) -> errors::Result<Methods> {
    let class = env.find_class(jni_str!("io/spillway/Native"))?;
    macro_rules! method {
        ($name:literal, $signature:literal) => {
            env.get_static_method_id(&class, jni_str!($name), jni_sig!($signature))?
        };
    }
    Ok(Methods {
        new_exception: method!("newException", "(I[B)Ljava/lang/Throwable;"),
        log: method!("log", "(I[B)V"),
        run_callback: method!("runCallback", "(Ljava/lang/Object;)V"),
        take_page: method!("takePage", "(Ljava/lang/Object;)Ljava/nio/ByteBuffer;"),
        refuse_page: method!("refusePage", "(Ljava/lang/Object;)V"),
        give_back_pages: method!("giveBackPages", "(Ljava/lang/Object;)V"),
        class: env.new_global_ref(&class)?,
    })
}

fn methods() -> &'static Methods {
    METHODS.get().expect("JNI_OnLoad has run")
}

/// Calls one of the two methods that take a number and a text.
fn call_with_text<'local>(
    env: &mut Env<'local>,
    (method, result): (JStaticMethodID, ReturnType),
    number: i32,
    text: &str,
) -> errors::Result<JValueOwned<'local>> {
    let text = env.byte_array_from_slice(text.as_bytes())?;
    let arguments = [JValue::Int(number).as_jni(), JValue::Object(&text).as_jni()];
    // SAFETY: both callers name a method of this class that takes an int and a byte array, with
    // its own result type.
    unsafe { env.call_static_method_unchecked(&methods().class, method, result, &arguments) }
}

pub(super) fn throw(env: &mut Env<'_>, error: &Error) -> errors::Result<()> {
    let method = (methods().new_exception, ReturnType::Object);
    let exception = call_with_text(env, method, error.kind() as i32, &error.to_string())?.l()?;
    // SAFETY: `newException` is declared to return a Throwable, and the reference moves here.
    let exception = unsafe { JThrowable::from_raw(env, exception.into_raw()) };
    match env.throw(exception) {
        Err(errors::Error::JavaException) => Ok(()),
        other => other,
    }
}

fn log(level: log::Level, message: &str) {
    in_java(|env| call_with_text(env, (methods().log, VOID), level as i32, message).map(drop));
}

/// Runs an upcall on this thread, which is inside a native method, and leaves no exception behind.
pub(super) fn in_java<T>(call: impl FnOnce(&mut Env<'_>) -> errors::Result<T>) -> Option<T> {
    let contained = |env: &mut Env<'_>| {
        if env.exception_check() {
            return Err(errors::Error::JavaException);
        }
        // The Java side catches what callbacks throw, so only the likes of StackOverflowError
        // get here. Describing one prints and clears it.
        call(env).inspect_err(|_| env.exception_describe())
    };
    JavaVM::singleton().and_then(|vm| vm.with_local_frame(4, contained)).ok()
}

/// A Java object to call back. The reference is weak: the object's Java owner keeps it alive, so a
/// callback that refers to that owner does not keep it from its Cleaner.
pub(super) struct Callee(Weak<JObject<'static>>);

impl Callee {
    /// `None` for null.
    pub(super) fn new(env: &Env<'_>, object: &JObject<'_>) -> errors::Result<Option<Self>> {
        if object.is_null() {
            return Ok(None);
        }
        Ok(Some(Self(env.new_weak_ref(object)?)))
    }

    pub(super) fn run(&self) {
        in_java(|env| self.call(env, methods().run_callback, VOID).map(drop));
    }

    pub(super) fn refuse_page(&self) {
        in_java(|env| self.call(env, methods().refuse_page, VOID).map(drop));
    }

    pub(super) fn give_back_pages(&self) {
        in_java(|env| self.call(env, methods().give_back_pages, VOID).map(drop));
    }

    /// The address and capacity of a direct buffer that the callee lends.
    pub(super) fn take_page(&self) -> Option<(*mut u8, usize)> {
        in_java(|env| {
            let page = self.call(env, methods().take_page, ReturnType::Object)?.l()?;
            if page.is_null() {
                return Ok(None);
            }
            // SAFETY: `takePage` is declared to return a ByteBuffer, and the reference moves here.
            let page = unsafe { jni::objects::JByteBuffer::from_raw(env, page.into_raw()) };
            Ok(Some((
                env.get_direct_buffer_address(&page)?,
                env.get_direct_buffer_capacity(&page)?,
            )))
        })?
    }

    fn call<'local>(
        &self,
        env: &mut Env<'local>,
        method: JStaticMethodID,
        result: ReturnType,
    ) -> errors::Result<JValueOwned<'local>> {
        let object = self.0.upgrade_local(env)?.unwrap_or_default();
        let arguments = [JValue::Object(&object).as_jni()];
        // SAFETY: each caller names a method of this class that takes one Object, with its own
        // result type.
        unsafe { env.call_static_method_unchecked(&methods().class, method, result, &arguments) }
    }
}
