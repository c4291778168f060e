extends SkeletonModifier3D
## Hands a character's loose parts from its baked clips to the spring bones beside this node. Written by Regalia.
##
## The clips already swing those parts, and springs on top of that would swing them twice. So before the springs run,
## this puts each such bone back where the animator had it.

## A move faster than this, in metres a second, is a teleport, which the springs do not feel.
const TELEPORT_SPEED := 100.0

## 1 is live motion, and 0 is the baked motion. It can be changed or tweened at any time.
@export_range(0.0, 1.0) var live := 1.0:
	set(value):
		live = clampf(value, 0.0, 1.0)
		influence = live
## The bones that the springs move.
@export var bones: PackedStringArray
## For each of those, the bone that has its keys from before the bake; or nothing, if it had none.
@export var twins: PackedStringArray

var _bone_numbers: PackedInt32Array
var _twin_numbers: PackedInt32Array
# The springs do not start without a reset, and ignore one in the frame in which they enter the tree.
var _resets_due := 2
var _last_position: Vector3

@onready var _springs: SpringBoneSimulator3D = $"../Springs"


func _ready() -> void:
	var skeleton := get_skeleton()
	for index in bones.size():
		_bone_numbers.append(skeleton.find_bone(bones[index]))
		_twin_numbers.append(skeleton.find_bone(twins[index]))


## Starts the springs afresh in the next frame, as after a cut.
func reset() -> void:
	_resets_due = maxi(_resets_due, 1)


func _process_modification_with_delta(delta: float) -> void:
	var skeleton := get_skeleton()
	for index in _bone_numbers.size():
		var bone := _bone_numbers[index]
		var twin := _twin_numbers[index]
		var pose := skeleton.get_bone_rest(bone) if twin < 0 else skeleton.get_bone_pose(twin)
		skeleton.set_bone_pose_position(bone, pose.origin)
		skeleton.set_bone_pose_rotation(bone, pose.basis.get_rotation_quaternion())

	if delta <= 0.0:
		return
	var has_jumped := skeleton.global_position.distance_to(_last_position) > TELEPORT_SPEED * delta
	var is_cut := has_jumped or _resets_due > 0
	if is_cut:
		_springs.reset()
	# A reset takes effect in the next frame, and this one would show the springs flung aside.
	_springs.influence = 0.0 if is_cut else live
	_resets_due = maxi(_resets_due - 1, 0)
	_last_position = skeleton.global_position
