"""The demo's cognitive provider, with the data that its enhancer would add."""

from typing import Any


def learning_state(*, surprise: float, schemas: int) -> dict[str, Any]:
    is_unsettled = surprise >= 0.5
    mode = "accommodating" if is_unsettled else "assimilating"
    advice = "Doubt what you believed, and own any mistake." if is_unsettled else "Answer with confidence."
    return {
        "providerName": "LEARNING_STATE",
        "output": {
            "text": f"# State of mind\nYou are {mode}. {advice}",
            "values": {"mode": mode, "disequilibrium": surprise, "schemas": schemas},
        },
        "durationMs": 2.4,
        "enhanced": {
            "description": f"Learning layer: {mode}, {surprise:.0%} disequilibrium",
            "influences": [
                {
                    "aspect": "tone",
                    "description": "Humble" if is_unsettled else "Assured",
                    "strength": round(0.3 + surprise / 2, 2),
                },
                {
                    "aspect": "reasoning",
                    "description": "Weighs new facts against held beliefs",
                    "strength": surprise,
                },
                {
                    "aspect": "behavior",
                    "description": "Readiness to hand over to staff",
                    "strength": round(surprise * 0.8, 2),
                },
            ],
            "education": {
                "framework": "Piaget's theory of cognitive development",
                "concepts": [
                    {
                        "name": "Accommodation" if is_unsettled else "Assimilation",
                        "explanation": (
                            "What happened does not fit, so the agent's picture of the world has to change."
                            if is_unsettled
                            else "The question fits what the agent already believes."
                        ),
                    },
                    {
                        "name": "Disequilibrium",
                        "explanation": "The gap between what was expected and what happened.",
                        "quote": "A surprised passenger is the first sign of a stale belief. (Juniper's handbook)",
                    },
                ],
            },
            "metrics": [
                {"name": "Disequilibrium", "value": surprise, "explanation": "0 is settled, 1 is upended"},
                {"name": "Schemas", "value": schemas, "explanation": "Topics it has formed a picture of"},
            ],
            "counterfactual": "Without this layer, Juniper would sound just as sure after a mistake as before it.",
        },
    }
