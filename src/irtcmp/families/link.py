"""What the binary and graded families share."""

from irtcmp.plugin import Family, Link, Params, Value


class Linked(Family):
    """A family with a choice between the logistic curve and the normal ogive."""

    link: Link = "logit"

    @property
    def residual_sd(self) -> float:
        return 1.0 if self.link == "probit" else super().residual_sd

    def boundaries(self, params: Params) -> list[Value]:
        return [-intercept for intercept in self.intercept_form(params)["intercept"]]
