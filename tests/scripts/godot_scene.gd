extends SceneTree
## Plays an exported scene as job.json says, and writes what Godot made of it to result.json.

var job: Dictionary = JSON.parse_string(FileAccess.get_file_as_string("res://job.json"))
var scene: Node3D
var skeleton: Skeleton3D
var latest := []


func _initialize() -> void:
	await process_frame
	_spawn()
	var result := {"loops": {}, "lengths": {}, "runs": [], "poses": [], "classes": []}
	for node in scene.find_children("*", "", true, false):
		result.classes.append(node.get_class())
	var player: AnimationPlayer = scene.get_node_or_null("AnimationPlayer")
	for clip in player.get_animation_list() if player else []:
		result.loops[clip] = player.get_animation(clip).loop_mode != Animation.LOOP_NONE
		result.lengths[clip] = player.get_animation(clip).length
	for moment in job.moments:
		result.poses.append(await _posed(player, moment[0], moment[1]))
	for run in job.runs:
		scene.free()
		_spawn()
		result.runs.append(await _played(run))
	FileAccess.open("res://result.json", FileAccess.WRITE).store_string(JSON.stringify(result, "", true, true))
	quit()


func _spawn() -> void:
	scene = load(job.scene).instantiate()
	root.add_child(scene)
	skeleton = scene.find_children("*", "Skeleton3D", true, false)[0]
	# The modifiers' poses can be read only at this signal.
	skeleton.skeleton_updated.connect(_watch)
	_watch()


func _watch() -> void:
	latest = []
	for name in job.watched:
		var matrix := skeleton.global_transform * skeleton.get_bone_global_pose(skeleton.find_bone(name))
		for column in [matrix.basis.x, matrix.basis.y, matrix.basis.z, matrix.origin]:
			latest.append([column.x, column.y, column.z])


## The bake's own pose.
func _posed(player: AnimationPlayer, clip: String, time: float) -> Array:
	if skeleton.has_node("LooseParts"):
		skeleton.get_node("LooseParts").live = 0.0
	player.play(clip, 0.0, 0.0)
	player.seek(time, true)
	for frame in 3:
		await physics_frame
	return latest


## `run.path` has x, y, z and a heading in radians for each frame.
func _played(run: Dictionary) -> Array:
	var frames := []
	var player: AnimationPlayer = scene.get_node_or_null("AnimationPlayer")
	if run.clip:
		player.play(run.clip)
	await physics_frame
	for frame in range(-240, run.path.size() / 4):
		var first := 4 * maxi(frame, 0)
		scene.position = Vector3(run.path[first], run.path[first + 1], run.path[first + 2])
		scene.rotation.y = run.path[first + 3]
		if run.clip:
			player.speed_scale = 1.0 if frame > 0 else 0.0
			if frame <= 0:
				player.seek(0.0, true)
		await physics_frame
		if frame >= 0:
			frames.append(latest)
	return frames
