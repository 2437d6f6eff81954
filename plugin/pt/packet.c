// SPDX-License-Identifier: LGPL-2.1
#include "pt/packet.h"

const struct sf_pt_extended sf_pt_extended[256] = {
	[0x03] = { SF_PT_CBR, 4, 2, 2 },
	[0x12] = { SF_PT_PTWRITE, 6, 2, 4 },
	[0x13] = { SF_PT_CFE, 4, 3, 1 },
	[0x22] = { SF_PT_PWRE, 4, 2, 2 },
	[0x23] = { SF_PT_PSBEND, 2 },
	[0x32] = { SF_PT_PTWRITE, 10, 2, 8 },
	[0x33] = { SF_PT_BEP, 2 },
	[0x43] = { SF_PT_PIP, 8, 2, 6 },
	[0x53] = { SF_PT_EVD, 11, 3, 8 },
	[0x62] = { SF_PT_EXSTOP, 2 },
	[0x63] = { SF_PT_BBP, 3, 2, 1 },
	[0x73] = { SF_PT_TMA, 7, 2, 2 },
	[0x82] = { SF_PT_PSB, SF_PT_PSB_SIZE },
	[0x83] = { SF_PT_STOP, 2 },
	[0x92] = { SF_PT_PTWRITE, 6, 2, 4 },
	[0xa2] = { SF_PT_PWRX, 7, 2, 5 },
	[0xa3] = { SF_PT_TNT, 8, 2, 6 },
	[0xb2] = { SF_PT_PTWRITE, 10, 2, 8 },
	[0xb3] = { SF_PT_BEP, 2 },
	[0xc2] = { SF_PT_MWAIT, 10, 2, 8 },
	[0xc3] = { SF_PT_MNT, 11, 3, 8 },
	[0xc8] = { SF_PT_VMCS, 7, 2, 5 },
	[0xe2] = { SF_PT_EXSTOP, 2 },
	[0xf3] = { SF_PT_OVF, 2 },
};
