//! The instance, with the validation layer and its messages.

use std::ffi::{CStr, c_void};
use std::sync::{Arc, Mutex, PoisonError};

use ash::{khr, vk};

use super::desc::ContextDesc;
use crate::error::{Called, Error, Result};
use crate::version::without_patch;

const LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// The layer's settings that make it check all the synchronization that it can.
static SETTINGS: [(&CStr, vk::Bool32); 5] = [
    (c"validate_core", vk::TRUE),
    (c"validate_sync", vk::TRUE),
    (c"syncval_submit_time_validation", vk::TRUE),
    (c"syncval_shader_accesses_heuristic", vk::TRUE),
    (c"enable_message_limit", vk::FALSE),
];

/// Layer 1.4.341 obeys this one, as a test shows, but calls it unknown if it is in the first list.
static UNLISTED_SETTING: (&CStr, vk::Bool32) =
    (c"syncval_load_op_after_store_op_validation", vk::TRUE);

fn setting((name, value): &'static (&CStr, vk::Bool32)) -> vk::LayerSettingEXT<'static> {
    let named = vk::LayerSettingEXT::default().layer_name(LAYER).setting_name(name);
    vk::LayerSettingEXT {
        value_count: 1,
        p_values: std::ptr::from_ref(value).cast(),
        ..named.ty(vk::LayerSettingTypeEXT::BOOL32)
    }
}

/// Every warning and error of the validation layer so far. Clones share one list.
#[derive(Clone, Debug, Default)]
pub struct Messages(Arc<Mutex<Vec<String>>>);

impl Messages {
    /// Takes the messages out.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

unsafe extern "system" fn keep_message(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    list: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: Vulkan passes valid data, and the list that the messenger was made with, which
    // outlives it.
    let (id, text, list) = unsafe {
        (
            (*data).message_id_name_as_c_str(),
            (*data).message_as_c_str(),
            &*list.cast::<Mutex<Vec<String>>>(),
        )
    };
    let message = format!(
        "[{}] {}",
        id.unwrap_or_default().to_string_lossy(),
        text.unwrap_or_default().to_string_lossy()
    );
    list.lock().unwrap_or_else(PoisonError::into_inner).push(message);
    vk::FALSE
}

/// The newest version that the context may use.
fn api_version(desc: &ContextDesc) -> Result<u32> {
    if let Some(version) = desc.api_version {
        return Ok(without_patch(version).min(vk::API_VERSION_1_3));
    }
    match std::env::var("FRAMEWRIGHT_API_VERSION").unwrap_or_default().as_str() {
        "1.1" => Ok(vk::API_VERSION_1_1),
        "1.2" => Ok(vk::API_VERSION_1_2),
        "1.3" | "" => Ok(vk::API_VERSION_1_3),
        other => Err(Error::Unsupported(format!(
            "FRAMEWRIGHT_API_VERSION is {other:?}; it must be 1.1, 1.2 or 1.3"
        ))),
    }
}

pub(super) fn offers(offered: &[vk::ExtensionProperties], name: &CStr) -> bool {
    offered.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
}

pub(super) struct Instance {
    pub entry: ash::Entry,
    pub handle: ash::Instance,
    pub api_version: u32,
    pub debug_utils: bool,
    pub layer_version: Option<[u32; 3]>,
    pub messages: Messages,
    messenger: Option<vk::DebugUtilsMessengerEXT>,
}

impl Instance {
    pub fn new(desc: &ContextDesc) -> Result<Self> {
        // SAFETY: the library that this loads is the system's Vulkan loader.
        let entry = unsafe { ash::Entry::load() }
            .map_err(|error| Error::Unsupported(format!("there is no Vulkan loader: {error}")))?;
        let api_version = api_version(desc)?;
        // SAFETY: the loader is valid.
        let (loader_version, offered) = unsafe {
            (
                entry.try_enumerate_instance_version().called("vkEnumerateInstanceVersion")?,
                entry
                    .enumerate_instance_extension_properties(None)
                    .called("vkEnumerateInstanceExtensionProperties")?,
            )
        };
        if loader_version.unwrap_or_default().min(api_version) < vk::API_VERSION_1_1 {
            return Err(Error::Unsupported("Framewright needs an instance of Vulkan 1.1".into()));
        }
        let debug_utils = desc.validation || desc.debug_utils;
        let mut extensions = match desc.display {
            Some(display) => ash_window::enumerate_required_extensions(display)
                .called("choosing surface extensions")?
                .to_vec(),
            None => Vec::new(),
        };
        for &name in &extensions {
            // SAFETY: these are ash's own static names.
            let name = unsafe { CStr::from_ptr(name) };
            if !offers(&offered, name) {
                return Err(Error::Unsupported(format!(
                    "no Vulkan driver has {}, which windows on this display need",
                    name.to_string_lossy()
                )));
            }
        }
        extensions.extend(debug_utils.then_some(ash::ext::debug_utils::NAME.as_ptr()));

        let (listed, unlisted) = (SETTINGS.each_ref().map(setting), [setting(&UNLISTED_SETTING)]);
        let mut listed = vk::LayerSettingsCreateInfoEXT::default().settings(&listed);
        let mut unlisted = vk::LayerSettingsCreateInfoEXT::default().settings(&unlisted);
        let mut older = vk::ValidationFeaturesEXT::default().enabled_validation_features(&[
            vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION,
        ]);
        let (application, layers) = (
            vk::ApplicationInfo::default().engine_name(c"Framewright").api_version(api_version),
            [LAYER.as_ptr()],
        );
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        // The loader hides drivers that are only a subset of Vulkan, such as MoltenVK, unless it
        // is asked for them.
        if offers(&offered, khr::portability_enumeration::NAME) {
            extensions.push(khr::portability_enumeration::NAME.as_ptr());
            info = info.flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
        }
        if desc.validation {
            // SAFETY: the loader is valid.
            let offered = unsafe { entry.enumerate_instance_extension_properties(Some(LAYER)) };
            let offered = offered.map_err(|_| {
                Error::Unsupported("the Khronos validation layer is not installed".into())
            })?;
            // Layers from before `VK_EXT_layer_settings` have one switch for all of it.
            let has_settings = offers(&offered, ash::ext::layer_settings::NAME);
            extensions.push(
                if has_settings {
                    ash::ext::layer_settings::NAME
                } else {
                    ash::ext::validation_features::NAME
                }
                .as_ptr(),
            );
            info = if has_settings {
                info.push_next(&mut unlisted).push_next(&mut listed)
            } else {
                info.push_next(&mut older)
            }
            .enabled_layer_names(&layers);
        }
        // SAFETY: all that the info points to is alive.
        let handle = match unsafe {
            entry.create_instance(&info.enabled_extension_names(&extensions), None)
        } {
            Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => {
                return Err(Error::Unsupported("there is no Vulkan driver".into()));
            }
            made => made.called("vkCreateInstance")?,
        };
        // SAFETY: the loader is valid.
        let installed = desc
            .validation
            .then(|| unsafe { entry.enumerate_instance_layer_properties() }.ok())
            .flatten();
        let layer =
            installed.iter().flatten().find(|layer| layer.layer_name_as_c_str() == Ok(LAYER));
        let parts = [vk::api_version_major, vk::api_version_minor, vk::api_version_patch];
        let layer_version = layer.map(|layer| parts.map(|part| part(layer.spec_version)));
        let mut instance = Self {
            entry,
            handle,
            api_version,
            debug_utils,
            layer_version,
            messages: Messages::default(),
            messenger: None,
        };
        if desc.validation {
            use {
                vk::DebugUtilsMessageSeverityFlagsEXT as Severity,
                vk::DebugUtilsMessageTypeFlagsEXT as Type,
            };
            let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(Severity::WARNING | Severity::ERROR)
                .message_type(Type::GENERAL | Type::VALIDATION | Type::PERFORMANCE)
                .pfn_user_callback(Some(keep_message))
                .user_data(Arc::as_ptr(&instance.messages.0).cast_mut().cast());
            // SAFETY: the extension is enabled, and the messenger is destroyed before the list.
            let messenger =
                unsafe { instance.debug_api().create_debug_utils_messenger(&info, None) };
            instance.messenger = Some(messenger.called("vkCreateDebugUtilsMessengerEXT")?);
        }
        Ok(instance)
    }

    fn debug_api(&self) -> ash::ext::debug_utils::Instance {
        ash::ext::debug_utils::Instance::new(&self.entry, &self.handle)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: its owner has destroyed all else that was made on it.
        unsafe {
            if let Some(messenger) = self.messenger {
                self.debug_api().destroy_debug_utils_messenger(messenger, None);
            }
            self.handle.destroy_instance(None);
        }
    }
}
