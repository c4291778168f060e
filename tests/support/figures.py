"""Skeletons as the common tools lay them out, each with the roles that it should be given, and some that have none.

A layout is rows of `name parent x y z [role]`, in centimetres, facing +Z. A name with `{`, such as `arm_{s}`, is on
both sides. A parent of `^` is the row before, and `-` is none. A name that begins with `!` has no skin.
"""

import numpy as np

from regalia.maths import transforms
from regalia.model import Geometry, Level, Model, Node, Segment, Skin
from regalia.model.humanoid import FINGERS

SIDES = (("left", 1, "左"), ("right", -1, "右"))


def fingers(form, hand, names, *, palm=None, tips=False):
    """Rows for a thumb and as many fingers as there are further names, on a wrist at x = 72."""
    rows = []
    for index, (finger, name) in enumerate(zip(FINGERS, names.split(), strict=False)):
        z, parent = 5.5 - 2.2 * index, hand
        if palm and index:
            rows.append(f"{palm.replace('#', str(index))} {hand} 75 142 {z / 2}")
            parent = "^"
        for n, role in enumerate([finger + part for part in FINGERS[finger]] + [""] * tips):
            place = f"{81 + 3 * n} 142 {z}" if index else f"{74 + 2.5 * n} {141 - n} {2.5 + 2 * n}"
            joint = form.replace("*", name).replace("#", str(n + 1))
            rows.append(f"{'' if role else '!'}{joint} {'^' if n else parent} {place} {role}")
    return ";".join(rows)


FIVE = "Thumb Index Middle Ring Pinky"
RIGIFY_SPINE = """DEF-spine root 0 96 0 hips; DEF-spine.001 ^ 0 108 1 spine; DEF-spine.002 ^ 0 120 0 chest
    DEF-spine.003 ^ 0 132 -1 upperChest; DEF-spine.004 ^ 0 148 -2 neck; DEF-spine.005 ^ 0 153 -1
    DEF-spine.006 ^ 0 158 0 head"""


def rigify(chest, shoulder, hips):
    """The deforming joints, whose limbs hang from these."""
    digits = fingers("DEF-*.0#.{S}", "DEF-hand.{S}", "thumb f_index f_middle f_ring f_pinky", palm="DEF-palm.0#.{S}")
    return f"""{RIGIFY_SPINE}; DEF-shoulder.{{S}} {chest} 3 144 3 Shoulder
        DEF-upper_arm.{{S}} {shoulder} 18 142 -1 UpperArm; DEF-upper_arm.{{S}}.001 ^ 32 142 -2
        DEF-forearm.{{S}} ^ 46 142 -3 LowerArm; DEF-forearm.{{S}}.001 ^ 59 142 -1.5; DEF-hand.{{S}} ^ 72 142 0 Hand
        {digits}; DEF-thigh.{{S}} {hips} 10 98 0 UpperLeg; DEF-thigh.{{S}}.001 ^ 10 75 1
        DEF-shin.{{S}} ^ 10 52 2 LowerLeg; DEF-shin.{{S}}.001 ^ 10 30 0; DEF-foot.{{S}} ^ 10 8 -2 Foot
        DEF-toe.{{S}} ^ 10 2 11 Toes"""


HUMANOIDS = {
    "mixamo": """m:Hips - 0 98 0 hips; m:Spine ^ 0 108 0 spine; m:Spine1 ^ 0 120 0 chest
        m:Spine2 ^ 0 132 0 upperChest; m:Neck ^ 0 148 -1 neck; m:Head ^ 0 157 1 head; !m:HeadTop_End ^ 0 177 3
        m:{Side}Shoulder m:Spine2 6 143 0 Shoulder; m:{Side}Arm ^ 18 142 0 UpperArm
        m:{Side}ForeArm ^ 45 142 -1 LowerArm; m:{Side}Hand ^ 72 142 0 Hand; m:{Side}UpLeg m:Hips 9 92 0 UpperLeg
        m:{Side}Leg ^ 9 51 0 LowerLeg; m:{Side}Foot ^ 9 9 -1 Foot; m:{Side}ToeBase ^ 9 1 10 Toes
        !m:{Side}Toe_End ^ 9 1 19;"""
    + fingers("m:{Side}Hand*#", "m:{Side}Hand", FIVE, tips=True),
    "unreal": """!root - 0 0 0; pelvis ^ 0 96 0 hips; spine_01 ^ 0 100 0 spine; spine_02 ^ 0 107 1 chest
        spine_03 ^ 0 114 1; spine_04 ^ 0 122 0; spine_05 ^ 0 138 -2 upperChest; neck_01 ^ 0 150 -2 neck
        neck_02 ^ 0 155 -1; head ^ 0 160 0 head; clavicle_{s} spine_05 2 144 0 Shoulder
        upperarm_{s} ^ 18 142 -1 UpperArm; upperarm_twist_01_{s} ^ 27 142 -1
        lowerarm_{s} upperarm_{s} 45 142 -1 LowerArm
        lowerarm_twist_01_{s} ^ 63 142 0; hand_{s} lowerarm_{s} 72 142 0 Hand; thigh_{s} pelvis 10 94 0 UpperLeg
        thigh_twist_01_{s} ^ 10 80 0; calf_{s} thigh_{s} 10 51 1 LowerLeg; calf_twist_01_{s} ^ 10 23 0
        foot_{s} calf_{s} 10 8 -1 Foot; ball_{s} ^ 10 1 13 Toes; !ik_foot_root root 0 0 0; !ik_foot_{s} ^ 10 8 -1
        !ik_hand_root root 0 0 0; !ik_hand_{s} ^ 72 142 0;"""
    + fingers("*_0#_{s}", "hand_{s}", FIVE.lower(), palm="metacarpal_#_{s}"),
    "rigify": "!root - 0 0 0;" + rigify("DEF-spine.003", "^", "DEF-spine"),
    "rigify_deform_only": "!root - 0 0 0;" + rigify("root", "root", "root"),
    "rigify_whole": """!root - 0 0 0; !torso ^ 0 102 0; !hips ^ 0 96 0; !ORG-spine ^ 0 96 0; !chest torso 0 120 0
        !ORG-spine.003 ^ 0 132 -1; !neck ^ 0 148 -2; !head ^ 0 158 0; !ORG-shoulder.{S} ORG-spine.003 3 144 3
        !upper_arm_fk.{S} ^ 18 142 -1; !forearm_fk.{S} ^ 46 142 -3; !hand_fk.{S} ^ 72 142 0; !hand_ik.{S} root 72 142 0
        !thigh_fk.{S} ORG-spine 10 98 0; !shin_fk.{S} ^ 10 52 2; !foot_fk.{S} ^ 10 8 -2; !foot_ik.{S} root 10 8 -2;"""
    + rigify("ORG-spine.003", "ORG-shoulder.{S}", "ORG-spine"),
    "character_creator": """!BoneRoot - 0 0 0; Hip ^ 0 98 0 hips; Waist ^ 0 106 1 spine; Spine01 ^ 0 112 1 chest
        Spine02 ^ 0 126 0 upperChest; NeckTwist01 ^ 0 149 -3 neck; NeckTwist02 ^ 0 153 -2; Head ^ 0 157 -1 head
        !FacialBone ^ 0 157 -1; JawRoot ^ 0 158 2; {S}_Eye FacialBone 3 164 7; {S}_Clavicle Spine02 5 143 -1 Shoulder
        {S}_Upperarm ^ 18 142 -2 UpperArm; {S}_Forearm ^ 46 142 -2 LowerArm; {S}_ForearmTwist01 ^ 46 142 -2
        {S}_ForearmTwist02 ^ 59 142 -1; {S}_ElbowShareBone {S}_Forearm 46 142 -2; {S}_Hand {S}_Forearm 72 142 0 Hand
        Pelvis Hip 0 98 0; {S}_Thigh ^ 9 95 0 UpperLeg; {S}_Calf ^ 9 50 0 LowerLeg; {S}_Foot ^ 9 6 -2 Foot
        {S}_ToeBaseShareBone ^ 9 1 12; {S}_ToeBase {S}_Foot 9 1 12 Toes; {S}_BigToe1 ^ 7 1 16
        {S}_ThighTwist01 {S}_Thigh 9 95 0; {S}_ThighTwist02 ^ 9 72 0;"""
    + fingers("{S}_*#", "{S}_Hand", "Thumb Index Mid Ring Pinky"),
    "daz": """hip - 0 103 0 hips; abdomenLower ^ 0 105 -1 spine; abdomenUpper ^ 0 113 0 chest; chestLower ^ 0 121 -1
        chestUpper ^ 0 134 -3 upperChest; neckLower ^ 0 151 -3 neck; neckUpper ^ 0 155 -2; head ^ 0 160 -2 head
        {s}Eye ^ 3 166 6; {s}Collar chestUpper 4 144 -2 Shoulder; {s}ShldrBend ^ 17 142 -2 UpperArm
        {s}ShldrTwist ^ 30 142 -2; {s}ForearmBend ^ 45 142 -2 LowerArm; {s}ForearmTwist ^ 57 142 -1
        {s}Hand ^ 72 142 0 Hand; pelvis hip 0 105 0; {s}ThighBend ^ 8 95 0 UpperLeg; {s}ThighTwist ^ 8 75 0
        {s}Shin ^ 8 50 0 LowerLeg; {s}Foot ^ 8 6 -2 Foot; {s}Metatarsals ^ 8 5 -1; {s}Toe {s}Foot 8 1 11 Toes;"""
    + fingers("{s}*#", "{s}Hand", "Thumb Index Mid Ring Pinky", palm="{s}Carpal#"),
    "synty": """!Root - 0 0 0; Hips ^ 0 90 0 hips; Spine_01 ^ 0 100 0 spine; Spine_02 ^ 0 117 0 chest
        Spine_03 ^ 0 134 0 upperChest; Neck ^ 0 146 -1 neck; Head ^ 0 157 0 head; Eyes ^ 0 165 12
        Eyebrows Head 0 169 12
        Clavicle_{S} Spine_03 7 142 0 Shoulder; Shoulder_{S} ^ 19 142 -1 UpperArm; Elbow_{S} ^ 48 142 -2 LowerArm
        Hand_{S} ^ 72 142 0 Hand; UpperLeg_{S} Hips 10 86 0 UpperLeg; LowerLeg_{S} ^ 10 46 1 LowerLeg
        Ankle_{S} ^ 10 8 -2 Foot; Ball_{S} ^ 10 2 9 Toes; Toes_{S} ^ 10 2 16;"""
    + fingers("*_0#{one}", "Hand_{S}", "Thumb IndexFinger Finger"),
    "mmd": """!全ての親 - 0 0 0; !センター ^ 0 70 0 hips; 上半身 ^ 0 106 0 spine; 上半身2 ^ 0 120 0 chest
        首 ^ 0 147 -1 neck; 頭 ^ 0 154 0 head; {j}目 ^ 3 161 4; {j}肩 上半身2 3 144 0 Shoulder
        {j}腕 ^ 16 142 0 UpperArm
        {j}腕捩 ^ 33 142 0; {j}ひじ ^ 45 142 0 LowerArm; {j}手捩 ^ 61 142 0; {j}手首 ^ 72 142 0 Hand
        下半身 センター 0 106 0; !{j}足 ^ 9 93 0; !{j}ひざ ^ 9 52 1; !{j}足首 ^ 9 10 -2; !{j}つま先 ^ 9 0 13
        {j}足D 下半身 9 93 0 UpperLeg; {j}ひざD ^ 9 52 1 LowerLeg; {j}足首D ^ 9 10 -2 Foot; {j}足先EX ^ 9 3 8 Toes
        !{j}足ＩＫ 全ての親 9 10 -2; !{j}つま先ＩＫ ^ 9 0 13;"""
    + fingers("{j}*#", "{j}手首", "親指 人指 中指 薬指 小指"),
    "vroid": """!Root - 0 0 0; J_Bip_C_Hips ^ 0 98 0 hips; J_Bip_C_Spine ^ 0 104 1 spine; J_Bip_C_Chest ^ 0 116 2 chest
        J_Bip_C_UpperChest ^ 0 129 0 upperChest; J_Bip_C_Neck ^ 0 146 -3 neck; J_Bip_C_Head ^ 0 154 -2 head
        J_Sec_Hair1_{S} ^ 10 168 -8; J_Sec_Hair2_{S} ^ 17 144 -12; J_Sec_Hair3_{S} ^ 19 119 -14
        J_Sec_Hair4_{S} ^ 20 94 -15; !J_Sec_Hair5_{S} ^ 20 69 -15; J_Sec_{S}_Bust1 J_Bip_C_UpperChest 6 128 8
        J_Sec_{S}_Bust2 ^ 8 128 13; J_Bip_{S}_Shoulder J_Bip_C_UpperChest 2 143 -2 Shoulder
        J_Bip_{S}_UpperArm ^ 14 142 -2 UpperArm; J_Bip_{S}_LowerArm ^ 44 142 -2 LowerArm; J_Bip_{S}_Hand ^ 72 142 0 Hand
        J_Bip_{S}_UpperLeg J_Bip_C_Hips 8 94 0 UpperLeg; J_Sec_{S}_Skirt0 ^ 12 96 12; J_Sec_{S}_Skirt1 ^ 15 72 17
        !J_Sec_{S}_Skirt2 ^ 18 48 22; J_Bip_{S}_LowerLeg J_Bip_{S}_UpperLeg 8 55 -1 LowerLeg
        J_Bip_{S}_Foot ^ 8 11 -3 Foot; J_Bip_{S}_ToeBase ^ 8 4 9 Toes;"""
    + fingers("J_Bip_{S}_*#", "J_Bip_{S}_Hand", "Thumb Index Middle Ring Little"),
    "biped": """!Bip01 - 0 96 0; Bip01_Pelvis ^ 0 96 0 hips; Bip01_Spine ^ 0 106 0 spine; Bip01_Spine1 ^ 0 120 0 chest
        Bip01_Spine2 ^ 0 134 0 upperChest; Bip01_Neck ^ 0 150 0 neck; Bip01_Head ^ 0 158 1 head
        Bip01_{S}_Clavicle Bip01_Neck 3 143 0 Shoulder; Bip01_{S}_UpperArm ^ 18 142 0 UpperArm
        Bip01_{S}_Forearm ^ 45 142 -1 LowerArm; Bip01_{S}_Hand ^ 72 142 0 Hand
        Bip01_{S}_Thigh Bip01_Spine 9 96 0 UpperLeg
        Bip01_{S}_Calf ^ 9 52 1 LowerLeg; Bip01_{S}_Foot ^ 9 9 -2 Foot; Bip01_{S}_Toe0 ^ 9 0 11 Toes""",
    "no_hands_or_feet": """body - 0 80 0 hips; belly ^ 0 100 0 spine; breast ^ 0 120 0 chest; top ^ 0 150 0 head
        collar.{S} breast 6 140 0 Shoulder; arm1.{S} ^ 20 140 0 UpperArm; arm2.{S} ^ 45 125 0 LowerArm
        leg1.{S} body 12 76 0 UpperLeg; leg2.{S} ^ 12 38 0 LowerLeg""",
}


def strands(parent, count, top, *, links=4, step=22):
    """Rows for a skirt: a ring of chains that hang from a height."""
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return ";".join(
        f"strand{n}_{k} {'^' if k else parent} {(16 + 3 * k) * np.sin(a)} {top - step * k} {(16 + 3 * k) * np.cos(a)}"
        for n, a in enumerate(angles)
        for k in range(links + 1)
    )


OTHERS = {
    "deer": """rump - 0 100 -40; loin ^ 0 102 -10; withers ^ 0 106 30; neck1 ^ 0 112 48; neck2 ^ 0 135 58
        skull ^ 0 158 62; crest ^ 0 172 62; antler1.{S} skull 12 168 60; antler2.{S} ^ 34 182 56
        antler3.{S} ^ 50 204 52
        fore1.{S} withers 12 90 36; fore2.{S} ^ 12 48 38; fore3.{S} ^ 12 8 36; hind1.{S} rump 12 96 -44
        hind2.{S} ^ 12 64 -32; hind3.{S} ^ 12 38 -54; hind4.{S} ^ 12 6 -50; tail rump 0 104 -58""",
    "raptor": """rump - 0 90 0; loin ^ 0 100 25; withers ^ 0 112 50; neck ^ 0 130 68; skull ^ 0 146 76
        arm1.{S} withers 14 104 56; arm2.{S} ^ 20 82 56; arm3.{S} ^ 22 74 76; leg1.{S} rump 14 88 0
        leg2.{S} ^ 16 56 18; leg3.{S} ^ 16 28 -8; leg4.{S} ^ 16 4 4; leg5.{S} ^ 16 1 20; tail1 rump 0 88 -25
        tail2 ^ 0 84 -65; tail3 ^ 0 80 -105""",
    "spider": "body - 0 30 0; head ^ 0 34 25;"
    + ";".join(
        f"a{n}.{{S}} body 10 30 {z}; b{n}.{{S}} ^ 40 50 {2 * z}; c{n}.{{S}} ^ 62 0 {3 * z}"
        for n, z in enumerate((-15, -5, 5, 15))
    ),
    "skirt": "waist - 0 100 0;" + strands("waist", 8, 98),
    "chandelier": "hook - 0 200 0; upper ^ 0 170 0; lower ^ 0 120 0;"
    + strands("upper", 6, 170, links=2)
    + ";"
    + strands("lower", 6, 120, links=2).replace("strand", "drop"),
    "chain": "link0 - 0 200 0;" + ";".join(f"link{n} ^ 0 {200 - 10 * n} 0" for n in range(1, 20)),
}


def built(layout):
    """A model of a layout, and its roles by the names of their joints.

    A joint's Y axis points at its first child. It owns a triangle, of which one corner also follows its parent.
    """
    rows = [row.split() for row in layout.replace("\n", ";").split(";") if row.strip()]
    joints, roles = {}, {}
    for side, sign, kanji in SIDES:
        forms = {"s": side[0], "S": side[0].upper(), "Side": side.title(), "j": kanji, "one": " 1" * (sign < 0)}
        name = None
        for form, parent, x, y, z, *role in rows:
            parent = name if parent == "^" else parent.format(**forms)
            name, is_sided = form.lstrip("!").format(**forms), "{" in form
            joints[name] = parent, (float(x) * (sign if is_sided else 1), float(y), float(z)), form[0] != "!"
            roles |= {side * is_sided + each: name for each in role}
    names = list(joints)
    parents = np.array([names.index(parent) if parent != "-" else -1 for parent, _, _ in joints.values()])
    places = np.array([place for _, place, _ in joints.values()]) / 100
    ahead = [next(iter(np.flatnonzero(parents == n)), n) for n in range(len(names))]
    axes = transforms.unit(places[ahead] - places, transforms.unit(places - places[parents], (0, 1, 0)))
    world = transforms.compose(places, transforms.arc((0, 1, 0), axes))
    local = np.linalg.inv(np.concatenate([world, [np.eye(4)]])[parents]) @ world
    nodes = [Node(name, int(parent)).placed(own) for name, parent, own in zip(names, parents, local, strict=True)]

    has_skin = np.array([skinned for _, _, skinned in joints.values()] + [False])
    owners = np.flatnonzero(has_skin).repeat(3)
    others = np.where(has_skin[parents[owners]], parents[owners], owners)
    shares = np.tile([0.25, 0, 0], len(owners) // 3) * (others != owners)
    corners = np.tile([[1, 0, 0], [-1, 1, 1], [0, -1, -1]], (len(owners) // 3, 1)) * 0.01
    segment = Segment(
        {"POSITION": (places[owners] + corners).astype("f4")},
        np.arange(len(owners), dtype="u4").reshape(-1, 3),
        np.stack([owners, others * (shares > 0)], 1).astype("u2"),
        np.stack([1 - shares, shares], 1).astype("f4"),
    )
    skin = Skin(tuple(range(len(names))), np.linalg.inv(world))
    return Model((*nodes, Node("mesh", geometry=Geometry("mesh", (Level((segment,)),)), skin=skin))), roles
