//! Replacing shaders while frames are in flight.

use crate::rig::*;

fn replace(program: &Program, shaders: &[&[u8]]) -> Result<(), ProgramError> {
    // SAFETY: the tests' shaders stay within what they are given.
    unsafe { program.replace(shaders) }
}

/// `result` is an expression of `a`, `b` and `value`.
fn summing(result: &str) -> Vec<u8> {
    comp(&format!(
        "layout(binding = 0) readonly buffer A {{ uint a; }};
        layout(binding = 1) readonly buffer B {{ uint b; }};
        layout(binding = 2) readonly buffer C {{ uint c; }};
        layout(binding = 3) writeonly buffer Sum {{ uint sum; }};
        layout(push_constant) uniform Push {{ uint value; }};
        void main() {{ sum = {result}; }}"
    ))
}

/// It binds 10 as `a`, 200 as `b` and 3 as `value`, and never binds `c`.
fn sum_frame(rig: &Rig, program: &Program) -> (Frame<'static>, Buffer) {
    let mut frame = rig.frame();
    let [a, b] = [10u32, 200].map(|word| frame.upload("word", &word.to_ne_bytes()));
    let sum = frame.readback("sum", 4);
    frame
        .dispatch(program)
        .bind("a", a)
        .bind("b", b)
        .bind("sum", sum.discard())
        .constants(&3)
        .over(1);
    (frame, sum)
}

fn sum(rig: &mut Rig, program: &Program) -> u32 {
    let (mut frame, sum) = sum_frame(rig, program);
    rig.words(&mut frame, sum)[0]
}

#[test]
fn new_frames_follow_a_replacement_and_kept_ones_as_far_as_they_declared() {
    pushed_and_pooled(|rig| {
        let program = rig.load(&[&summing("a + value")]);
        let (mut kept, kept_sum) = sum_frame(rig, &program);
        assert_eq!(rig.words(&mut kept, kept_sum), [13]);
        for (result, new, in_kept) in
            [("a * value", 30, 30), ("7", 7, 7), ("a + b + value", 213, 13)]
        {
            replace(&program, &[&summing(result)]).unwrap();
            assert_eq!(sum(rig, &program), new);
            assert_eq!(rig.words(&mut kept, kept_sum), [in_kept], "{result}");
        }
        // The bindings may move, and those that are not used may vanish.
        let moved = "layout(set = 1, binding = 5) writeonly buffer Sum { uint sum; };
            void main() { sum = 1; }";
        replace(&program, &[&comp(moved)]).unwrap();
        assert_eq!(sum(rig, &program), 1);
    });
}

#[test]
fn a_bad_replacement_keeps_the_old_shader() {
    on_driver(|rig| {
        let program = rig.load(&[&summing("a + value")]);
        assert_eq!(sum(rig, &program), 13);
        let with = |more: &str, result: &str| {
            let sum = "layout(binding = 3) writeonly buffer Sum { uint sum; };";
            comp(&format!("{sum} {more} void main() {{ sum = {result}; }}"))
        };
        let cases = [
            (b"not yet compiled".to_vec(), "not SPIR-V"),
            (cover(), "stages"),
            (summing("c"), "\"c\", which no pass has bound"),
            (with("layout(binding = 7) buffer D { uint d; };", "d"), "new binding \"d\""),
            (with("layout(binding = 0) uniform A { uint a; };", "a"), "\"a\" another type"),
            (with("layout(binding = 0) buffer A { uvec2 a; };", "a.y"), "larger size"),
            (
                with("layout(push_constant) uniform P { uvec2 p; };", "p.y"),
                "8 bytes of push constants",
            ),
            (comp("void main() {}"), "does not write binding \"sum\""),
        ];
        let objects = rig.pipelines.counters().live_objects;
        for (code, part) in cases {
            assert_says(replace(&program, &[&code]).expect_err(part), &["shader \"test\"", part]);
            assert_eq!(sum(rig, &program), 13);
        }
        assert_eq!(rig.pipelines.counters().live_objects, objects);
    });
}

#[test]
fn old_pipelines_outlive_their_frames_and_no_more() {
    pushed_and_pooled(|rig| {
        let shaders = [1, 2].map(|color| {
            frag(&format!(
                "layout(binding = 0) uniform Add {{ uint add; }};
                layout(location = 0) out uint color; void main() {{ color = add + {color}; }}"
            ))
        });
        let cover = cover();
        let program = rig.load(&[&cover, &shaders[0]]);
        let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC;
        let picture = rig.context.runtime.create_image(image_of(Format::R32_UINT).usage(usage));
        let fetching = "layout(location = 0) in vec4 at; void main() { gl_Position = at; }";
        let refused = replace(&program, &[&glsl(Stage::Vertex, fetching), &shaders[0]]);
        assert_says(refused.unwrap_err(), &["vertex inputs"]);
        let mut most_objects = 0;
        for number in 0..20 {
            let mut frame = rig.frame();
            let add = frame.upload("add", &10u32.to_ne_bytes());
            let target = frame.persistent_image("target", picture);
            frame.draw(&program).color(target.discard()).bind("add", add).draw(0..3, 0..1);
            if number % 7 == 6 {
                assert_eq!(rig.texels(&mut frame, target), [11 + number as u32 % 2; TEXELS]);
            } else {
                rig.submit(&mut frame).unwrap();
            }
            drop(frame);
            let next = [&cover[..], &shaders[(number + 1) % 2]];
            std::thread::scope(|scope| _ = scope.spawn(|| replace(&program, &next).unwrap()));
            most_objects = most_objects.max(rig.pipelines.counters().live_objects);
        }
        // A version has at most four objects. Two are in flight, and one is current.
        assert!(most_objects <= 3 * 4, "{most_objects}");
        assert_eq!(rig.pipelines.counters().built_in_frames, 1);
    });
}

#[test]
fn a_replacement_may_not_move_a_push_constant() {
    on_driver(|rig| {
        let with = |members: &str, result: &str| {
            comp(&format!(
                "layout(binding = 0) writeonly buffer Sum {{ uint sum; }};
                layout(push_constant) uniform Push {{ uint {members}; }};
                void main() {{ sum = {result}; }}"
            ))
        };
        let program = rig.load(&[&with("has_history, value", "value")]);
        let refused = replace(&program, &[&with("value, has_history", "value")]);
        assert_says(refused.unwrap_err(), &["moves push constant \"value\""]);
        replace(&program, &[&with("has_history, renamed", "renamed")]).unwrap();
    });
}

#[test]
fn a_replacement_may_not_need_constants_or_sets_that_passes_could_leave_out() {
    on_driver(|rig| {
        let device = rig.context.device().clone();
        // SAFETY: it is empty, and no shader that is built uses it.
        let layout = unsafe { device.create_descriptor_set_layout(&Default::default(), None) };
        let desc = ProgramDesc::default().engine_set(1, layout.unwrap());
        let program = rig.try_load(&[&summing("a")], &desc).unwrap();
        let refused = replace(&program, &[&summing("a + value")]);
        assert_says(refused.unwrap_err(), &["uses push constants"]);
        let from_table = "layout(set = 1, binding = 0) readonly buffer Table { uint entry; };
            layout(binding = 3) writeonly buffer Sum { uint sum; };
            void main() { sum = entry; }";
        assert_says(replace(&program, &[&comp(from_table)]).unwrap_err(), &["uses set 1"]);
        assert_eq!(sum(rig, &program), 10);
        // SAFETY: the program is not run again.
        unsafe { device.destroy_descriptor_set_layout(layout.unwrap(), None) };
    });
}

#[test]
fn passes_that_bind_by_number_follow_bindings_that_swap_places() {
    let difference = |a: u32, b: u32| {
        comp(&format!(
            "layout(binding = {a}) readonly buffer A {{ uint a; }};
            layout(binding = {b}) readonly buffer B {{ uint b; }};
            layout(binding = 2) writeonly buffer Result {{ uint result; }};
            void main() {{ result = a - b; }}"
        ))
    };
    pushed_and_pooled(|rig| {
        let program = rig.load(&[&difference(0, 1)]);
        replace(&program, &[&difference(1, 0)]).unwrap();
        let mut frame = rig.frame();
        let [a, b] = [9u32, 2].map(|word| frame.upload("word", &word.to_ne_bytes()));
        let result = frame.readback("result", 4);
        let mut pass = frame.dispatch(&program);
        pass.bind((0, 0), a).bind((0, 1), b).bind((0, 2), result.discard()).over(1);
        drop(pass);
        assert_eq!(rig.words(&mut frame, result), [7]);
    });
}
